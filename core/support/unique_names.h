#pragma once

#include <string>
#include <unordered_map>

namespace axiscope {

/// Hands out names that differ from each other and stay close to what was asked for.
class UniqueNames {
public:
    std::string claim(const std::string& wanted)
    {
        std::string name = wanted;
        while (!uses_.try_emplace(name, 1).second)
            name = wanted + "_" + std::to_string(++uses_[wanted]);
        return name;
    }

private:
    std::unordered_map<std::string, int> uses_;
};

} // namespace axiscope
