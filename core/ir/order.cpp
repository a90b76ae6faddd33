#include "core/ir/order.h"

#include "core/support/diagnostic.h"
#include "core/support/text.h"

#include <algorithm>

namespace axiscope {
namespace {

std::vector<std::string> conventionalSpatialNames(size_t rank)
{
    switch (rank) {
    case 1:
        return {"T"};
    case 2:
        return {"H", "W"};
    case 3:
        return {"D", "H", "W"};
    default:
        std::vector<std::string> names;
        for (size_t i = 1; i <= rank; ++i)
            names.push_back("S" + std::to_string(i));
        return names;
    }
}

} // namespace

Order Order::parse(std::string_view text)
{
    std::vector<std::string> names;
    if (text.find_first_of(", ") == std::string_view::npos) {
        for (const char letter : text)
            names.emplace_back(1, letter);
    } else {
        std::string spaced(text);
        std::ranges::replace(spaced, ',', ' ');
        names = split(spaced, ' ');
        std::erase(names, "");
    }
    std::ranges::replace(names, std::string("_"), std::string());
    return Order(std::move(names));
}

Order Order::channelsFirst(size_t spatialRank)
{
    std::vector<std::string> names = conventionalSpatialNames(spatialRank);
    names.insert(names.begin(), {"N", "C"});
    return Order(std::move(names));
}

Order Order::channelsLast(size_t spatialRank)
{
    Order order = channelsFirst(spatialRank);
    std::ranges::rotate(order.names_.begin() + 1, order.names_.begin() + 2, order.names_.end());
    return order;
}

Order Order::image(size_t spatialRank, bool isChannelsLast)
{
    return isChannelsLast ? channelsLast(spatialRank) : channelsFirst(spatialRank);
}

Order Order::filter(const std::string& first, const std::string& second, size_t spatialRank)
{
    std::vector<std::string> names{first, second};
    for (const std::string& name : conventionalSpatialNames(spatialRank))
        names.push_back("K" + name);
    return Order(std::move(names));
}

Order Order::tapsFirst(const std::string& first, const std::string& second, size_t spatialRank)
{
    Order order = filter(first, second, spatialRank);
    std::ranges::rotate(order.names_, order.names_.begin() + 2);
    return order;
}

std::optional<size_t> Order::find(std::string_view name) const
{
    const auto found = std::ranges::find(names_, name);
    if (name.empty() || found == names_.end())
        return std::nullopt;
    return static_cast<size_t>(found - names_.begin());
}

size_t Order::position(std::string_view name) const
{
    if (const auto found = find(name))
        return *found;
    fail("The order {} has no axis {}.", toString(), name.empty() ? "_" : name);
}

Dims Order::permutationTo(const Order& target) const
{
    Dims from;
    for (const std::string& name : target.names_)
        from.push_back(static_cast<int64_t>(position(name)));
    if (!std::ranges::is_permutation(from, sequence(0, size())))
        fail("The orders {} and {} must have the same axes, each once.", toString(), target.toString());
    return from;
}

std::vector<std::string> Order::spatialNames(std::string_view first, std::string_view second) const
{
    std::vector<std::string> spatial = names_;
    std::erase_if(spatial, [&](const std::string& name) { return name == first || name == second; });
    // D, H, W and S1, S2, ... happen to be alphabetical.
    std::ranges::sort(spatial);
    return spatial;
}

std::string Order::toString() const
{
    const bool letters = std::ranges::all_of(names_, [](const std::string& name) { return name.size() <= 1; });
    const std::string text =
        join(names_, letters ? "" : ",", [](const std::string& name) { return name.empty() ? "_" : name; });
    return !letters && names_.size() == 1 ? text + "," : text;
}

} // namespace axiscope
