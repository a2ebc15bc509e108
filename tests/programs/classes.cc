// Keeps objects whose types can be known in each of the ways. Prints "CLASS BYTES".
#include "tests/programs/measure.h"

#include <memory>
#include <vector>

struct Shape {
	virtual ~Shape() = default;
};

namespace shapes
{
struct Circle : Shape {
	char bytes[200];
};
} // namespace shapes

struct Brief : Shape {
	char bytes[100];
};

struct Unique {
	char bytes[300];
};

struct Shared {
	char bytes[4000];
};

template <typename T, int N> struct Cell {
	T values[N];
};

static const int COUNT = 1000;
static Shape *circles[COUNT];
static std::unique_ptr<Unique> uniques[COUNT];
static std::shared_ptr<Shared> shareds[COUNT];

int main()
{
	std::vector<Cell<int, 4>> cells(COUNT);

	for (int i = 0; i < COUNT; i++) {
		Shape *brief = new Brief;

		KEEP(brief);
		delete brief;
		circles[i] = new shapes::Circle;
		uniques[i] = std::make_unique<Unique>();
		shareds[i] = std::make_shared<Shared>();
		if (i % 100 == 0)
			usleep(5000);
	}
	KEEP(circles);
	KEEP(cells.data());
	usleep(300000);
}
