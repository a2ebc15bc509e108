// Something for the symbolizer to chew on: templates, lambdas and local functions, deeply inlined.
#include <algorithm>
#include <cstdio>
#include <map>
#include <string>
#include <vector>

namespace shop
{
namespace
{
struct Till {
	__attribute__((always_inline)) void ring(int price)
	{
		std::printf("%d\n", price);
	}
};
} // namespace

template <typename Key> __attribute__((noinline)) std::string dearest(std::map<Key, int> &prices)
{
	std::vector<std::pair<Key, int>> rows(prices.begin(), prices.end());

	std::sort(rows.begin(), rows.end(), [](auto &a, auto &b) { return a.second > b.second; });
	Till().ring(rows.at(0).second);
	return std::to_string(rows.size());
}
} // namespace shop

int main(int count, char **words)
{
	std::map<std::string, int> prices;

	for (int i = 0; i < count; i++)
		prices[words[i]] += i;
	return shop::dearest(prices).empty();
}
