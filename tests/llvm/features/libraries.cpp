// Exceptions that pass through nlohmann-json, <regex> and the containers.
// configurations: O2
// refused as MIR: landing pads are not supported
#include <cstdio>
#include <nlohmann/json.hpp>
#include <regex>

static std::string find(const char *document, const char *pattern) {
    std::string found;
    const auto parsed = nlohmann::json::parse(document);
    const std::regex wanted(pattern);
    for (const auto &word : parsed.at("words"))
        if (std::regex_match(word.get<std::string>(), wanted)) found += word.get<std::string>() + " ";
    return found;
}

int main() {
    for (const char *document : {R"({"words": ["abc", "a1", "zz"]})", R"({"words": ["abc", 5]})", "{}", R"({"words": [)"})
        for (const char *pattern : {"[a-z]+", "(a|z", "a{2,1}"}) try {
                std::printf("found %s\n", find(document, pattern).c_str());
            } catch (const nlohmann::json::exception &error) {
                std::printf("json: %s\n", error.what());
            } catch (const std::regex_error &error) {
                std::printf("regex: %d\n", error.code());
            }
}
