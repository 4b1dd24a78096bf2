/* Keys and the mouse. */
#pragma once

#include "views/drawing/canvas.h"

/* A key is a character, or one of ncurses' KEY_ codes moved past them all. */
#define FUNCTION_KEY(code) (0x200000 + (code))
#define CONTROL_KEY(letter) ((letter)&0x1f)

enum {
	ESCAPE_KEY = 27
};

enum input_kind {
	INPUT_NONE, /* the time is up, or the screen has to be painted again */
	INPUT_KEY,
	INPUT_INTERRUPT,
	INPUT_END, /* the terminal is gone */
	INPUT_PRESS,
	INPUT_DRAG,
	INPUT_RELEASE,
	INPUT_WHEEL,
};

struct input {
	enum input_kind kind;
	int key;
	bool with_meta;
	struct point at;
	struct point turn; /* of the wheel: -1, 0 or 1 each way */
};

/* After terminal_open. */
void input_start(void);
/* A negative timeout waits without end. */
struct input input_read(int timeout_ms);
/* The key as a terminal sends it, for the line editor. Free it. */
char *input_bytes(struct input input);
