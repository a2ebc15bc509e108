// What the name of a function of the C++ library says about the objects that it allocates.
#pragma once

// The type that `function` makes, from malloc, or NULL: "Node" for std::make_unique<Node, int>.
char *class_allocated_by(const char *function);
