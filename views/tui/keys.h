/* Keys stand for named requests; keys.def lists them. */
#pragma once

#include "views/out.h"

enum request {
	REQUEST_NONE,
#define TOPIC(title)
#define REQUEST(name, keys, summary) REQUEST_##name,
#include "views/tui/keys.def"
#undef REQUEST
#undef TOPIC
};

enum request request_of_key(int key);
/* The name of the request's first key. Free it. */
char *request_key(enum request request);
/* How far it moves through a list, downwards; 0 if it is no such request. */
int request_rows(enum request request, int page, int total);

void view_keys(struct out *out);
