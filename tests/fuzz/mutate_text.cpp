#include "core/support/text.h"
#include "tests/fuzz/mutator.h"

#include <nlohmann/json.hpp>

namespace axiscope::fuzz {
namespace {

using Json = nlohmann::ordered_json;

/// Names, numbers, and single other characters.
std::vector<std::string> tokensOf(const std::string& text)
{
    const auto isInWord = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
    std::vector<std::string> tokens;
    for (const char letter : text) {
        if (tokens.empty() || !isInWord(letter) || !isInWord(tokens.back().back()))
            tokens.emplace_back();
        tokens.back() += letter;
    }
    return tokens;
}

void mutateLines(std::string& text, Dice& dice)
{
    static Spares<std::string> spares;
    std::vector<std::string> lines = split(text, '\n');
    spares.keep("", dice.among(lines), dice);
    const auto line = lines.begin() + static_cast<ptrdiff_t>(dice.below(lines.size()));
    if (dice.oneIn(2))
        lines.erase(line);
    else
        lines.insert(line + 1, dice.oneIn(2) ? std::string(dice.among(lines)) : spares.take("", dice));
    text = join(lines, "\n");
}

struct JsonPlace {
    Json* parent;
    Json::iterator item;
    /// Its own key, or that of the list around it.
    std::string key;
};

void collectPlaces(Json& parent, const std::string& key, std::vector<JsonPlace>& places, int depth = 0)
{
    for (auto item = parent.begin(); parent.is_structured() && depth < 50 && item != parent.end(); ++item) {
        const std::string own = parent.is_object() ? item.key() : key + "[]";
        places.push_back({&parent, item, own});
        collectPlaces(*item, own, places, depth + 1);
    }
}

Json changedValue(const Json& old, Dice& dice)
{
    if (old.is_number_integer() && !dice.oneIn(10))
        return dice.integer(old.get<int64_t>());
    if (old.is_number_float() && !dice.oneIn(10))
        return dice.real();
    if (old.is_boolean() && !dice.oneIn(10))
        return !old.get<bool>();
    if (old.is_string() && !dice.oneIn(4)) {
        std::string text = old.get<std::string>();
        mutateText(text, dice);
        return dice.oneIn(2) ? text : dice.word();
    }
    const std::vector<Json> others{nullptr,
                                   true,
                                   dice.integer(1),
                                   dice.real(),
                                   dice.word(),
                                   Json::array(),
                                   Json::object(),
                                   Json::array({old}),
                                   Json::array({old, old})};
    return dice.among(others);
}

} // namespace

void mutateText(std::string& text, Dice& dice)
{
    std::vector<std::string> tokens = tokensOf(text);
    if (tokens.empty())
        return;
    if (dice.oneIn(5))
        return mutateLines(text, dice);
    const auto pick = [&]() -> std::string& {
        for (int tries = 0;; ++tries) {
            if (std::string& token = dice.among(tokens); tries == 5 || std::isalnum(token[0] & 127) != 0)
                return token;
        }
    };
    std::string& token = pick();
    const auto number = parseInteger(token);
    if (dice.oneIn(8))
        token = dice.oneIn(2) ? token + ", " + token : "";
    else if (dice.oneIn(10))
        token += ", " + dice.word() + "=" + std::to_string(dice.integer(1));
    else if (number && !dice.oneIn(8))
        token = dice.oneIn(10) ? spellReal(dice.real()) : std::to_string(dice.integer(*number));
    else
        token = dice.oneIn(2) ? dice.word() : pick();
    if (const size_t comma = dice.below(tokens.size()); tokens[comma] == "," && comma + 2 < tokens.size())
        tokens.erase(tokens.begin() + static_cast<ptrdiff_t>(comma),
                     tokens.begin() + static_cast<ptrdiff_t>(comma + 3));
    text = join(tokens, "");
}

void mutateJson(std::string& text, Dice& dice)
{
    static Spares<Json> spares;
    Json root = Json::parse(text, nullptr, false);
    std::vector<JsonPlace> places;
    collectPlaces(root, "", places);
    if (places.empty())
        return;
    JsonPlace& place = dice.among(places);
    Json& value = *place.item;
    spares.keep(place.key, value, dice);
    if (const size_t kind = dice.below(10); kind == 0)
        place.parent->erase(place.item);
    else if (kind == 1 && place.parent->is_array())
        place.parent->push_back(spares.take(place.key, dice));
    else if (kind == 1)
        (*place.parent)[dice.word()] = changedValue(Json(value), dice);
    else if (kind == 2)
        value = Json(*dice.among(places).item);
    else
        value = kind < 5 ? spares.take(place.key, dice) : changedValue(value, dice);
    text = root.dump(-1, ' ', false, Json::error_handler_t::replace);
}

} // namespace axiscope::fuzz
