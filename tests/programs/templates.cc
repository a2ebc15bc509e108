// Some seconds of ordinary work for a C++ compiler.
#include <algorithm>
#include <future>
#include <iostream>
#include <map>
#include <regex>
#include <variant>

int main(int argc, char **argv)
{
	std::map<std::string, std::variant<long, std::string>> seen;
	std::vector<std::string> words(argv, argv + argc);
	std::regex number("[0-9]+");

	std::stable_sort(words.begin(), words.end());
	for (const auto &word : words) {
		if (std::async([&] { return std::regex_match(word, number); }).get())
			seen[word] = std::stol(word);
		else
			seen[word] = std::regex_replace(word, number, "N");
	}
	for (const auto &entry : seen)
		std::visit([](const auto &value) { std::cout << value << '\n'; }, entry.second);
}
