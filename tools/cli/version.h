// The Makefile reads it too, for the names of packages.
#pragma once

#define RINGSIDE_VERSION "0.2.0"
