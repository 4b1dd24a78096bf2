#include "ir/formats/roles.h"

static const struct property roles[] = {
	[ROLE_PARAMETER] = { "role", "parameter" },
	[ROLE_BUFFER] = { "role", "buffer" },
	[ROLE_CONSTANT] = { "role", "constant" },
};

const struct notes *role_notes(enum role role)
{
	static const struct notes notes[] = {
		{ .properties = &roles[ROLE_PARAMETER], .n_properties = 1 },
		{ .properties = &roles[ROLE_BUFFER], .n_properties = 1 },
		{ .properties = &roles[ROLE_CONSTANT], .n_properties = 1 },
	};

	return &notes[role];
}

const char *role_name(const struct tensor *tensor)
{
	const char *noted = notes_property(tensor->notes, roles->key);

	return noted ? noted
		     : roles[dtype_is_float(tensor->dtype) ? ROLE_PARAMETER : ROLE_BUFFER].value;
}
