// Spends its time under a template's method, an operator and an inlined method.
#include "tests/programs/measure.h"

namespace geometry
{
template <typename Number> struct Grid {
	__attribute__((always_inline)) void relax()
	{
		burn(200 * MILLISECOND);
	}

	FRAME void operator+=(Number)
	{
		relax();
	}

	FRAME void smooth(Number by)
	{
		*this += by;
	}
};
} // namespace geometry

int main()
{
	geometry::Grid<double>().smooth(1);
}
