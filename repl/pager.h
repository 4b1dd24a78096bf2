/* Output for the terminal that goes to a pager only once it outgrows the screen. */
#pragma once

#include <stdio.h>

/* Closing the stream shows a short text, or waits for the pager. */
FILE *pager_open(void);
