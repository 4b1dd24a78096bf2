/* Ends nndb with a message and an exit status where GLib would end it with a trap. */
#pragma once

void out_of_memory_install(int status);
