#include "repl/tolerance.h"

#include "repl/scalars.h"

#include <math.h>

static bool take_bound(const struct args *args, const char *name, bool *given, double *bound,
		       GError **err)
{
	const char *text = args_flag(args, name);

	if (!text)
		return true;
	*given = true;
	return (parse_real(text, bound) && isfinite(*bound) && *bound >= 0) ||
	       fail(err, "--%s must be a number from 0 up, not `%s`", name, text);
}

bool args_tolerance(const struct args *args, struct tolerance *tolerance, GError **err)
{
	*tolerance = (struct tolerance){ 0 };
	return take_bound(args, "atol", &tolerance->has_atol, &tolerance->atol, err) &&
	       take_bound(args, "rtol", &tolerance->has_rtol, &tolerance->rtol, err);
}
