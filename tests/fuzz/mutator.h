#pragma once

#include "tests/support/fuzz_targets.h"

#include <map>
#include <random>

namespace axiscope::fuzz {

/// The random choices of the mutators.
class Dice {
public:
    /// `words` are those that the reader and the lowering know.
    explicit Dice(std::vector<std::string> words) : words_(std::move(words)) {}

    void seed(unsigned value) { engine_.seed(value); }
    size_t below(size_t end) { return std::uniform_int_distribution<size_t>(0, end - 1)(engine_); }
    bool oneIn(size_t chances) { return below(chances) == 0; }
    auto& among(auto& items) { return *std::next(items.begin(), static_cast<ptrdiff_t>(below(items.size()))); }

    /// One that is near `old`, small, or at the edge of some type.
    int64_t integer(int64_t old);
    double real();
    const std::string& word() { return among(words_); }

private:
    std::minstd_rand engine_; // NOLINT(bugprone-random-generator-seed): libFuzzer seeds each mutation.
    std::vector<std::string> words_;
};

/// Pieces of earlier inputs, by the kind of place where they stood.
template <class Piece>
class Spares {
public:
    void keep(const std::string& place, Piece piece, Dice& dice)
    {
        constexpr size_t mostOfAKind = 200;
        std::vector<Piece>& kept = pieces_[place];
        (kept.size() < mostOfAKind ? kept.emplace_back() : dice.among(kept)) = std::move(piece);
    }
    /// One must have been kept for that place.
    const Piece& take(const std::string& place, Dice& dice) { return dice.among(pieces_.at(place)); }

private:
    std::map<std::string, std::vector<Piece>> pieces_;
};

// Changing bytes at random would seldom get past a parser, so each of these makes one change that keeps the syntax.
// They leave alone what doesn't parse.
void mutateText(std::string& text, Dice& dice);
void mutateJson(std::string& text, Dice& dice);
void mutateMessage(std::string& bytes, Syntax syntax, Dice& dice);

} // namespace axiscope::fuzz
