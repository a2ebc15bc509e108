// Showing a file in the user's browser.
#pragma once

#include <stdbool.h>

// Starts $BROWSER, or else xdg-open where there is a desktop, and does not wait for it. False when
// there is none.
bool browser_open(const char *path);
