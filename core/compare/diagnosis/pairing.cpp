#include "core/compare/diagnosis/pairing.h"

#include "core/support/text.h"

namespace axiscope::compare {
namespace {

struct End {
    std::string name;
    VariableId variable;
    bool isPaired = false;
};

std::vector<End> endsOf(const Graph& graph, bool inputs)
{
    std::vector<End> ends;
    for (const VariableId id : inputs ? graph.body().inputs : VariableIds())
        ends.push_back({graph.variable(id).name, id});
    for (const Body::Output& output : inputs ? std::vector<Body::Output>() : graph.body().outputs)
        ends.push_back({output.name, output.variable});
    return ends;
}

/// Converters add TensorFlow's ":0", and replace what their target doesn't allow in a name.
std::string plainName(std::string_view name)
{
    return lettersAndDigits(lowercase(name.ends_with(":0") ? name.substr(0, name.size() - 2) : name));
}

std::optional<Dims> layoutBetween(const ComparedModel& a, const ComparedModel& b, VariableId inA, VariableId inB)
{
    const MaybeShape& first = a.graph().info(inA).shape;
    const MaybeShape& second = b.graph().info(inB).shape;
    if (!first || !second || first->size() != second->size())
        return std::nullopt;
    return permutationBetween(a.orderOf(inA), b.orderOf(inB), first->size(), [&](const Dims& from) {
        return std::ranges::equal(permuted(*first, from), *second, std::not_fn(&Extent::differsFrom));
    });
}

/// Whether most are named after their operators, as "relu_3" is. Another export may give such a name to another output.
bool haveInventedNames(const ComparedModel& model, const std::vector<End>& ends)
{
    const auto isInvented = [&](const End& end) {
        const Node* node = model.graph().producer(end.variable);
        const Node* stated = node == nullptr ? nullptr : model.analysis().source.find(model.originOf(node->id));
        return stated != nullptr && plainName(end.name).starts_with(plainName(stated->op.name()));
    };
    return 2 * std::ranges::count_if(ends, isInvented) > std::ssize(ends);
}

class Pairer {
public:
    Pairer(const ComparedModel& a, const ComparedModel& b, bool inputs)
        : a_(a), b_(b), endsOfA_(endsOf(a.graph(), inputs)), endsOfB_(endsOf(b.graph(), inputs))
    {
    }

    bool state(const NamePair& names)
    {
        const auto inA = std::ranges::find(endsOfA_, names.a, &End::name);
        const auto inB = std::ranges::find(endsOfB_, names.b, &End::name);
        if (inA == endsOfA_.end() || inB == endsOfB_.end())
            return false;
        const size_t rank = a_.graph().info(inA->variable).rank().value_or(names.from.size());
        if (!names.from.empty() && !std::ranges::is_permutation(names.from, sequence(0, rank)))
            throw Diagnostic(
                fmt::format("{} is no permutation of the {} axes of {}.", join(names.from, ","), rank, quote(names.a)),
                "List each position once, counting from 0.");
        if (inA->isPaired || inB->isPaired)
            throw Diagnostic(fmt::format("{} or {} is paired twice.", quote(names.a), quote(names.b)),
                             "Pair each once.");
        link(*inA, *inB, names.from);
        return true;
    }

    void pairTheRest()
    {
        const auto fit = [&](const End& inA, const End& inB) {
            return isFloat(a_.graph().info(inA.variable).type) == isFloat(b_.graph().info(inB.variable).type) &&
                   layoutBetween(a_, b_, inA.variable, inB.variable).has_value();
        };
        if (!areNamesMisleading()) {
            pairWhere([](const End& inA, const End& inB) { return inA.name == inB.name; });
            pairWhere([&](const End& inA, const End& inB) {
                return plainName(inA.name) == plainName(inB.name) && fit(inA, inB);
            });
        }
        pairWhere(fit);
        pairWhere([](const End&, const End&) { return true; });
    }

    void report(std::vector<VariableLink>& links, std::vector<NamePair>& names, std::string_view noun,
                std::vector<std::string>& limits)
    {
        for (const auto& entry : pairs_) {
            links.push_back(entry.second.first);
            names.push_back(entry.second.second);
        }
        for (const auto* ends : {&endsOfA_, &endsOfB_}) {
            for (const End& end : *ends) {
                if (!end.isPaired)
                    limits.push_back(fmt::format("The {} {} of {} has no partner.", noun, quote(end.name),
                                                 ends == &endsOfA_ ? "A" : "B"));
            }
        }
    }

private:
    bool areNamesMisleading() const
    {
        const auto namesOf = [](const std::vector<End>& ends) {
            std::multiset<std::string> names;
            for (const End& end : ends)
                names.insert(plainName(end.name));
            return names;
        };
        return endsOfA_.size() == endsOfB_.size() && namesOf(endsOfA_) != namesOf(endsOfB_) &&
               (haveInventedNames(a_, endsOfA_) || haveInventedNames(b_, endsOfB_));
    }

    void link(End& inA, End& inB, const Dims& from)
    {
        inA.isPaired = inB.isPaired = true;
        pairs_[&inA - endsOfA_.data()] = {{inA.variable, inB.variable, from}, {inA.name, inB.name, from}};
    }

    void pairWhere(const std::function<bool(const End&, const End&)>& belong)
    {
        for (End& inA : endsOfA_) {
            for (auto inB = endsOfB_.begin(); !inA.isPaired && inB != endsOfB_.end(); ++inB) {
                if (!inB->isPaired && belong(inA, *inB))
                    link(inA, *inB, {});
            }
        }
    }

    const ComparedModel& a_;
    const ComparedModel& b_;
    std::vector<End> endsOfA_;
    std::vector<End> endsOfB_;
    std::map<ptrdiff_t, std::pair<VariableLink, NamePair>> pairs_;
};

} // namespace

NamePair NamePair::parse(const std::string& text)
{
    const size_t equals = text.find('=');
    if (equals == std::string::npos)
        throw Diagnostic(fmt::format("{} is not a pair.", quote(text)),
                         "Write NAME_IN_A=NAME_IN_B, and to state B's order of A's axes, add @0,3,1,2.");
    NamePair pair{text.substr(0, equals), text.substr(equals + 1), {}};
    const size_t at = pair.b.rfind('@');
    if (at != std::string::npos && pair.b.find_first_not_of("0123456789,", at + 1) == std::string::npos) {
        pair.from = parseDims(pair.b.substr(at + 1));
        pair.b.resize(at);
    }
    return pair;
}

Pairing pairEnds(const ComparedModel& a, const ComparedModel& b, const std::vector<NamePair>& stated)
{
    Pairer inputs(a, b, true);
    Pairer outputs(a, b, false);
    for (const NamePair& names : stated) {
        if (!inputs.state(names) && !outputs.state(names))
            throw Diagnostic(
                fmt::format("{} and {} are not both inputs or both outputs.", quote(names.a), quote(names.b)),
                "Give A's name first. \"axiscope info\" lists the names.");
    }
    Pairing pairing;
    inputs.pairTheRest();
    outputs.pairTheRest();
    inputs.report(pairing.inputs, pairing.inputNames, "input", pairing.limits);
    outputs.report(pairing.outputs, pairing.outputNames, "output", pairing.limits);
    for (size_t i = 0; i < pairing.inputs.size(); ++i) {
        VariableLink& link = pairing.inputs[i];
        const TensorInfo& inA = a.graph().info(link.inA);
        const TensorInfo& inB = b.graph().info(link.inB);
        if (link.from.empty())
            link.from = layoutBetween(a, b, link.inA, link.inB).value_or(Dims());
        if (link.from.empty() && inA.rank().value_or(0) > 0 && inA.rank() == inB.rank()) {
            link.from = permutationBetween(a.orderOf(link.inA), b.orderOf(link.inB), *inA.rank(), [](const Dims&) {
                            return true;
                        }).value();
            pairing.limits.push_back(fmt::format("The input {} is {} in A but {} in B, which was run on A's size.",
                                                 quote(pairing.inputNames[i].a), toString(*inA.shape),
                                                 toString(*inB.shape)));
        }
        pairing.inputNames[i].from = link.from;
    }
    return pairing;
}

} // namespace axiscope::compare
