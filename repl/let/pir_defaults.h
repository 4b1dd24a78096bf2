/* Paddle fills in the arguments that an op of a ProgramDesc leaves out, but not for one of PIR. */
#pragma once

/* As they are typed: "axis=-1, keepdim=false". Empty if the op has none that nndb knows of. */
const char *pir_defaults(const char *op);
