#pragma once

#include "core/ir/shape.h"

#include <string_view>

namespace axiscope {

/// One name for each position of a variable. An empty name is an anonymous axis.
class Order {
public:
    Order() = default;
    explicit Order(std::vector<std::string> names) : names_(std::move(names)) {}

    /// "NCHW" has one letter to an axis; "O,I,KH,KW" (or with spaces) allows longer names. "_" is anonymous.
    static Order parse(std::string_view text);
    /// NCT, NCHW, NCDHW, ...
    static Order channelsFirst(size_t spatialRank);
    /// NTC, NHWC, NDHWC, ...
    static Order channelsLast(size_t spatialRank);
    static Order image(size_t spatialRank, bool isChannelsLast);
    /// The two given names, then KT, or KH and KW, ...
    static Order filter(const std::string& first, const std::string& second, size_t spatialRank);
    /// KT, or KH and KW, ..., then the two given names.
    static Order tapsFirst(const std::string& first, const std::string& second, size_t spatialRank);

    size_t size() const { return names_.size(); }
    const std::string& operator[](size_t position) const { return names_[position]; }
    const std::vector<std::string>& names() const { return names_; }
    std::optional<size_t> find(std::string_view name) const;
    /// Throws where there is no such axis.
    size_t position(std::string_view name) const;

    /// The permutation that takes this order to `target`. Throws unless both have the same names, each once.
    Dims permutationTo(const Order& target) const;
    /// The names other than the two given, in the sequence that windows use: D, H, W (or KD, KH, KW).
    std::vector<std::string> spatialNames(std::string_view first = "N", std::string_view second = "C") const;

    /// What `parse` reads.
    std::string toString() const;
    bool operator==(const Order&) const = default;

private:
    std::vector<std::string> names_;
};

} // namespace axiscope
