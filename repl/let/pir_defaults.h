/* Paddle fills in what an op of a ProgramDesc leaves out, but one of PIR must have all its
 * arguments. */
#pragma once

/* As they are typed: "axis=-1, keepdim=false". Empty if the op has none that nndb knows of. */
const char *pir_defaults(const char *op);
