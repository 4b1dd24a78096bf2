/* A module that stays one node while the calls around it are inlined. */
#pragma once

#include "passes/rewriter.h"

/* Conv2d, of torch.nn.modules.conv.Conv2d. */
const char *class_short_name(const char *class);
/* Turns a call into an OP_CALL of a new function, which takes the weights as further inputs. */
void keep_module(struct rewriter *rw, struct node *call);
