#include "ir/graph/notes.h"

#include <string.h>

const char *notes_property(const struct notes *notes, const char *key)
{
	for (size_t i = 0; notes && i < notes->n_properties; i++)
		if (!strcmp(notes->properties[i].key, key))
			return notes->properties[i].value;
	return NULL;
}
