// A library that is loaded late comes last in every search, so an injected agent puts its
// interposed functions into the other modules' tables of imports (their GOTs) itself. For libraries
// that come later still, or that look in libc first, it makes libc's own symbols lead to the
// interposed functions.
#pragma once

#include <stdbool.h>

// Not from a signal handler.
bool patch_libc(void);    // For whatever the loader binds from now on, if it can be written.
void patch_imports(void); // And for what it has bound already.
