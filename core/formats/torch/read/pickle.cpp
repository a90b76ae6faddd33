#include "core/formats/torch/read/pickle.h"

#include "core/support/diagnostic.h"
#include "core/support/text.h"

#include <deque>

namespace axiscope::torch_format {
namespace {

constexpr size_t mostPickleSteps = 5'000'000;
constexpr size_t mostPickledWeights = 100'000;
constexpr size_t longestPickledText = 1024;

/// Objects refer to each other by pointers into one list, so that a deep or circular one needs no recursion.
struct Pickled {
    enum class Kind : uint8_t { Other, Integer, Text, Tuple, Dictionary, Name, Storage, Tensor };
    Kind kind = Kind::Other;
    int64_t integer = 0;
    std::string_view text;
    /// A dictionary has each key before its value. A storage and a tensor have the arguments that make them.
    std::vector<Pickled*> items;
};

/// The element type that a storage's class or a dtype stands for.
std::optional<ElementType> typeNamed(std::string_view name)
{
    using enum ElementType;
    static const std::map<std::string_view, ElementType> types{
        {"ByteStorage", UInt8},
        {"UntypedStorage", UInt8},
        {"CharStorage", Int8},
        {"ShortStorage", Int16},
        {"IntStorage", Int32},
        {"LongStorage", Int64},
        {"HalfStorage", Float16},
        {"BFloat16Storage", BFloat16},
        {"FloatStorage", Float32},
        {"DoubleStorage", Float64},
        {"BoolStorage", Bool},
        {"ComplexFloatStorage", Complex64},
        {"ComplexDoubleStorage", Complex128},
        {"uint16", UInt16},
        {"float8_e4m3fn", Float8E4M3FN},
        {"float8_e5m2", Float8E5M2},
    };
    const auto found = types.find(name);
    return found == types.end() ? std::nullopt : std::optional(found->second);
}

class PickleParser {
public:
    using enum Pickled::Kind;

    explicit PickleParser(std::string_view bytes) : rest_(bytes) {}

    std::map<std::string, PickledTensor> tensors()
    {
        size_t steps = 0;
        for (char code = take(1)[0]; code != '.'; code = take(1)[0]) {
            if (++steps > mostPickleSteps)
                reject(fmt::format("has more than {} steps", withThousands(mostPickleSteps)));
            step(code);
        }
        const Pickled& root = *pop();
        if (root.kind == Tensor)
            return {{"", tensorOf(root)}};
        if (expect(&root, Dictionary).items.size() > 2 * mostPickledWeights)
            reject(fmt::format("has more than {} entries", withThousands(mostPickledWeights)));
        std::map<std::string, PickledTensor> found;
        for (size_t i = 0; i + 1 < root.items.size(); i += 2) {
            if (root.items[i + 1]->kind == Tensor)
                found[std::string(expect(root.items[i], Text).text)] = tensorOf(*root.items[i + 1]);
        }
        return found;
    }

private:
    [[noreturn]] static void reject(const std::string& fault) { refuse(fmt::format("a pickle of weights {}.", fault)); }

    static const Pickled& expect(const Pickled* object, Pickled::Kind kind, size_t fewestItems = 0)
    {
        if (object->kind != kind || object->items.size() < fewestItems || object->text.size() > longestPickledText)
            reject("doesn't describe tensors");
        return *object;
    }

    static Dims integersOf(const Pickled& tuple)
    {
        if (expect(&tuple, Tuple).items.size() > largestRank)
            reject(fmt::format("has a tensor of more than {} axes", largestRank));
        Dims values;
        for (const Pickled* item : tuple.items)
            values.push_back(expect(item, Integer).integer);
        return values;
    }

    /// The arguments are the storage, offset, size, stride, two for gradients, and in version 3 the type. After those,
    /// flags may say that the values are to be negated or conjugated.
    static PickledTensor tensorOf(const Pickled& tensor)
    {
        const bool isTyped = tensor.text.ends_with("v3");
        const std::vector<Pickled*>& arguments = tensor.items;
        if (arguments.size() != (isTyped ? 7 : 6))
            reject("has a tensor with unknown settings");
        const std::vector<Pickled*>& storage = expect(arguments[0], Storage, 3).items;
        return {std::string(expect(storage[2], Text).text),
                typeNamed(expect(isTyped ? arguments[6] : storage[1], Name).text).value_or(ElementType::Unknown),
                {integersOf(*arguments[2]), integersOf(*arguments[3]), expect(arguments[1], Integer).integer}};
    }

    std::string_view take(uint64_t count)
    {
        if (count > rest_.size())
            reject("ends too early");
        const std::string_view taken = rest_.substr(0, count);
        rest_.remove_prefix(count);
        return taken;
    }

    int64_t number(uint64_t width, bool isSigned = false)
    {
        if (width > sizeof(int64_t))
            reject("has a number of more than 64 bits");
        const std::string_view bytes = take(width);
        uint64_t value = isSigned && width > 0 && (bytes.back() & 0x80) != 0 ? UINT64_MAX : 0;
        for (size_t i = width; i-- > 0;)
            value = value << 8U | static_cast<uint8_t>(bytes[i]);
        return static_cast<int64_t>(value);
    }

    std::string_view line()
    {
        const std::string_view text = take(rest_.find('\n'));
        take(1);
        return text;
    }

    void push(Pickled object) { stack_.push_back(&objects_.emplace_back(std::move(object))); }

    std::vector<Pickled*> pop(size_t count)
    {
        if (count > stack_.size() - (marks_.empty() ? 0 : marks_.back()))
            reject("takes more values than it has");
        std::vector<Pickled*> items(stack_.end() - static_cast<std::ptrdiff_t>(count), stack_.end());
        stack_.resize(stack_.size() - count);
        return items;
    }

    Pickled* pop() { return pop(1).front(); }
    Pickled* top() { return stack_.emplace_back(pop()); }

    std::vector<Pickled*> popToMark()
    {
        if (marks_.empty())
            reject("closes a list that it has not opened");
        std::vector<Pickled*> items = pop(stack_.size() - marks_.back());
        marks_.pop_back();
        return items;
    }

    void pushName(std::string_view module, std::string_view name)
    {
        const bool isAllowed =
            (module == "collections" && name == "OrderedDict") ||
            (module == "torch._utils" && isOneOf(name, {"_rebuild_tensor_v2", "_rebuild_tensor_v3",
                                                        "_rebuild_parameter", "_rebuild_parameter_with_state"})) ||
            (isOneOf(module, {"torch", "torch.storage"}) && typeNamed(name));
        if (!isAllowed)
            throw Diagnostic(
                fmt::format("A pickle of weights names {}, which is no plain tensor. Axiscope never runs a pickle.",
                            quote(fmt::format("{:.100}.{:.100}", module, name))),
                "Give the model plain tensors as weights, and export it again. Don't load this file in Python unless "
                "you trust it.");
        push({Name, 0, name});
    }

    /// Notes what a call would make.
    void pushCall()
    {
        const Pickled& arguments = expect(pop(), Tuple);
        const std::string_view name = expect(pop(), Name).text;
        if (name.starts_with("_rebuild_parameter"))
            stack_.push_back(expect(&arguments, Tuple, 1).items[0]);
        else if (name == "OrderedDict" && arguments.items.empty())
            push({Dictionary});
        else if (name.starts_with("_rebuild_tensor"))
            push({Tensor, 0, name, shortList(arguments)});
        else
            reject("calls a type");
    }

    static const std::vector<Pickled*>& shortList(const Pickled& arguments)
    {
        if (expect(&arguments, Tuple).items.size() > 8)
            reject("doesn't describe tensors");
        return arguments.items;
    }

    void append(const std::vector<Pickled*>& items, Pickled::Kind kind)
    {
        expect(top(), kind);
        std::ranges::copy(items, std::back_inserter(top()->items));
    }

    void recall(int64_t key)
    {
        if (!memo_.contains(key))
            reject("refers to a value that it doesn't have");
        stack_.push_back(memo_.at(key));
    }

    /// The opcodes are those of protocol 2, which torch.save uses.
    void step(char code)
    {
        // clang-format off
        switch (code) {
        case '\x80': take(1); break;
        case '(': marks_.push_back(stack_.size()); break;
        case 'N': case '\x88': case '\x89': case ']': push({}); break;
        case 'G': push({Other, 0, take(8)}); break;
        case 'K': push({Integer, number(1)}); break;
        case 'M': push({Integer, number(2)}); break;
        case 'J': push({Integer, number(4, true)}); break;
        case '\x8a': push({Integer, number(number(1), true)}); break;
        case 'X': push({Text, 0, take(number(4))}); break;
        case ')': push({Tuple}); break;
        case '\x85': case '\x86': case '\x87': push({Tuple, 0, {}, pop(code - '\x84')}); break;
        case 't': push({Tuple, 0, {}, popToMark()}); break;
        case '}': push({Dictionary}); break;
        case 's': append(pop(2), Dictionary); break;
        case 'u': append(popToMark(), Dictionary); break;
        case 'a': append(pop(1), Other); break;
        case 'e': append(popToMark(), Other); break;
        case 'q': case 'r': memo_[number(code == 'q' ? 1 : 4)] = top(); break;
        case 'h': case 'j': recall(number(code == 'h' ? 1 : 4)); break;
        case 'c': { const std::string_view module = line(); pushName(module, line()); break; }
        case 'Q': push({Storage, 0, {}, shortList(*pop())}); break;
        case 'R': pushCall(); break;
        case 'b': pop(); expect(top(), Dictionary); break; // A state dict's attributes hold no weights.
        default: reject(fmt::format("has the opcode 0x{:02x}, which tensors don't need", static_cast<uint8_t>(code)));
        }
        // clang-format on
    }

    std::string_view rest_;
    std::deque<Pickled> objects_;
    std::vector<Pickled*> stack_;
    std::vector<size_t> marks_;
    std::map<int64_t, Pickled*> memo_;
};

} // namespace

std::map<std::string, PickledTensor> tensorsInPickle(std::string_view bytes)
{
    return PickleParser(bytes).tensors();
}

} // namespace axiscope::torch_format
