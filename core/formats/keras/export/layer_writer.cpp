#include "core/formats/keras/export/layer_writer.h"

#include "core/formats/keras/read/weight_slots.h"
#include "core/formats/keras/windows.h"
#include "core/ops/rearrange.h"
#include "core/ops/slice.h"

namespace axiscope::keras_format {
namespace {

/// The amounts as ZeroPadding and Cropping layers take them. Null unless they change only 1 to 3 spatial axes.
Json spatialSides(const Dims& before, const Dims& after)
{
    const size_t rank = before.size();
    if (rank < 3 || rank > 5 || before.front() != 0 || after.front() != 0 || before.back() != 0 || after.back() != 0)
        return {};
    Json sides = Json::array();
    for (size_t i = 1; i + 1 < rank; ++i)
        sides.push_back(Json::array({before[i], after[i]}));
    return rank == 3 ? Json(sides.front()) : sides;
}

Json spatialConfig(const char* name, const Json& sides, size_t rank)
{
    Json config{{name, sides}};
    if (rank > 3)
        config["data_format"] = "channels_last";
    return config;
}

bool areZero(const Dims& amounts)
{
    return amounts == Dims(amounts.size(), 0);
}

} // namespace

std::string policyFor(ElementType type)
{
    return std::string(nameOf(isFloat(type) ? type : ElementType::Float32));
}

LayerWriter::LayerWriter(const Graph& graph, const Node& node, ModelWriter& model, Results& results)
    : graph_(graph), node_(node), model_(model), results_(results)
{
}

const Shape& LayerWriter::shapeOf(VariableId variable) const
{
    if (variable == VariableId::None || !graph_.info(variable).shape)
        fail("The rank of one of its tensors is unknown.");
    return *graph_.info(variable).shape;
}

bool LayerWriter::needsOutput(size_t index) const
{
    return node_.output(index) != VariableId::None && graph_.isUsed(node_.output(index));
}

int64_t LayerWriter::number(const Extent& extent)
{
    if (!extent.shown().isNumber())
        fail("In Keras it needs fixed extents, but one is {}. Fix the inputs' shapes.", extent.toString());
    return extent.number();
}

bool LayerWriter::isZero(size_t index) const
{
    // Exporters make an initial state by expanding a zero to the batch's size.
    const auto onlyMoves = [](const Node* node) {
        return node != nullptr &&
               (node->op.is<ops::Expand>() || node->op.is<ops::Slice>() || node->op.is<ops::Transpose>());
    };
    VariableId source = node_.input(index);
    while (!results_.constants.contains(source) && onlyMoves(graph_.producer(source)))
        source = graph_.producer(source)->input(0);
    const auto found = results_.constants.find(source);
    return found != results_.constants.end() &&
           std::ranges::all_of(found->second.reals(), [](double value) { return value == 0; });
}

Tensor LayerWriter::constant(size_t index) const
{
    if (!isConstant(index))
        fail("Its input \"{}\" is computed, but must be a constant in Keras.", node_.op.inputRole(index));
    return results_.constants.at(node_.input(index));
}

KerasTensor LayerWriter::input(size_t index)
{
    if (isConstant(index))
        fail("Its input \"{}\" is a constant, but Keras needs a tensor there.", node_.op.inputRole(index));
    usedInputs_.push_back(node_.input(index));
    // If the producer was refused, nothing will be written. Any tensor then lets this node be checked too.
    const auto found = results_.tensors.find(node_.input(index));
    return found != results_.tensors.end() ? found->second : KerasTensor();
}

Json LayerWriter::argument(size_t index)
{
    return isConstant(index) ? constantArgument(constant(index)) : Json(input(index));
}

KerasTensor LayerWriter::call(const std::string& type, Json arguments, Json config, std::vector<Tensor> weights,
                              Json keywords)
{
    const size_t dot = type.find('.');
    if (dot == std::string::npos) {
        if (!weights.empty() && !isFloat(this->type()))
            fail("Keras' {} computes only with floats.", type);
        // Statistics in float32 beside data of 16 bits must not be rounded when Keras loads them.
        const bool isMixed =
            bitsOf(this->type()) == 16 && std::ranges::count(weights, ElementType::Float32, &Tensor::type) > 0;
        config["dtype"] = (isMixed ? "mixed_" : "") + policyFor(this->type());
    }
    const std::string kind = snakeCase(type.substr(dot + 1));
    const size_t index = model_.add({type, node_.name.empty() ? kind : node_.name + "_" + kind, std::move(config),
                                     std::move(arguments), std::move(keywords), std::move(weights)});
    return {index};
}

KerasTensor LayerWriter::apply(const std::string& type, const KerasTensor& x, Json config, std::vector<Tensor> weights)
{
    return call(type, Json::array({x}), std::move(config), std::move(weights));
}

KerasTensor LayerWriter::combine(const std::string& type, const Json& a, const Json& b)
{
    return call(type, Json::array({a, b}));
}

KerasTensor LayerWriter::widened(const KerasTensor& x)
{
    return isHalf(type()) ? cast(x, ElementType::Float32) : x;
}

KerasTensor LayerWriter::narrowed(const KerasTensor& x)
{
    return type() != ElementType::Bool && bitsOf(type()) < 32 ? cast(x, type()) : x;
}

KerasTensor LayerWriter::plus(const KerasTensor& x, const Shape& shape, size_t index)
{
    // Keras' TensorFlow backend takes an addend with one axis longer than 1 for a bias, and may add it along another
    // axis of that length. It subtracts rightly.
    Shape addend = this->shape(index);
    addend.insert(addend.begin(), shape.size() - addend.size(), 1);
    const auto ones = std::ranges::count(addend, Extent(1));
    const bool isBias = ones + 1 == std::ssize(addend) && addend.back() != 1 && addend.back().isSameAs(shape.back());
    const bool isWide = std::ranges::count_if(addend, [](const Extent& extent) { return extent.isAtLeast(2); }) > 1;
    const Json other = argument(index);
    if (isBias || isWide || ones == std::ssize(addend) ||
        std::ranges::equal(shape, this->shape(index), &Extent::isSameAs))
        return combine("numpy.Add", x, other);
    return combine("numpy.Subtract", other, apply("numpy.Negative", x));
}

KerasTensor LayerWriter::transposed(const KerasTensor& x, const Dims& from)
{
    if (std::ranges::is_sorted(from))
        return x;
    return from.front() == 0 ? apply("Permute", x, {{"dims", Dims(from.begin() + 1, from.end())}})
                             : apply("numpy.Transpose", x, {{"axes", from}});
}

KerasTensor LayerWriter::take(const KerasTensor& x, int64_t axis, const Dims& indices)
{
    return call("numpy.Take", Json::array({x, constantArgument(Tensor::list(indices).as<int32_t>())}),
                {{"axis", axis}});
}

KerasTensor LayerWriter::slice(const KerasTensor& x, const std::vector<Json>& ranges)
{
    Json key = Json::array();
    for (Json range : ranges)
        key.push_back(
            {{"class_name", "__slice__"}, {"config", {{"start", range[0]}, {"stop", range[1]}, {"step", range[2]}}}});
    return combine("numpy.GetItem", x, key);
}

KerasTensor LayerWriter::pad(KerasTensor x, Dims before, Dims after, Border border, double fill)
{
    const size_t rank = before.size();
    Dims head(rank);
    Dims tail(rank);
    std::vector<Json> kept;
    for (size_t i = 0; i < rank; ++i) {
        before[i] += head[i] = std::max<int64_t>(-before[i], 0);
        after[i] += tail[i] = std::max<int64_t>(-after[i], 0);
        kept.push_back(Json::array({head[i], tail[i] == 0 ? Json() : Json(-tail[i])}));
    }
    if (!areZero(head) || !areZero(tail)) {
        const Json sides = spatialSides(head, tail);
        x = sides.is_null() ? slice(x, kept)
                            : apply(fmt::format("Cropping{}D", rank - 2), x, spatialConfig("cropping", sides, rank));
    }
    if (areZero(before) && areZero(after))
        return x;
    const bool isFilled = border == Border::Constant || border == Border::Ignore;
    if (const Json sides = spatialSides(before, after); isFilled && fill == 0 && !sides.is_null())
        return apply(fmt::format("ZeroPadding{}D", rank - 2), x, spatialConfig("padding", sides, rank));

    if (!padsWith(border) || (!isFilled && rank > 5))
        fail("Keras has no border \"{}\", and a gather can't stand in for it here.",
             borderNames[static_cast<size_t>(border)]);
    Json widths = Json::array();
    for (size_t i = 0; i < rank; ++i)
        widths.push_back(Json::array({before[i], after[i]}));
    const Json value = isFloat(type())
                           ? Json(fill)
                           : (type() == ElementType::Bool ? Json(fill != 0) : Json(static_cast<int64_t>(fill)));
    return call("numpy.Pad", Json::array({x}),
                {{"pad_width", widths}, {"mode", isFilled ? "constant" : borderNames[static_cast<size_t>(border)]}}, {},
                isFilled ? Json{{"constant_values", value}} : Json());
}

KerasTensor LayerWriter::reshape(const KerasTensor& x, const Shape& from, const Shape& to)
{
    if (std::ranges::equal(from, to, &Extent::isSameAs))
        return x;
    // The samples of an empty batch may change their size.
    const bool keepsBatch = !from.empty() && to.size() > 1 && from.front().isSameAs(to.front()) && to.front() != 0;
    Dims target;
    for (size_t i = keepsBatch ? 1 : 0; i < to.size(); ++i)
        target.push_back(to[i].shown().isNumber() || std::ranges::count(target, -1) > 0 ? number(to[i]) : -1);
    if (!keepsBatch)
        return apply("numpy.Reshape", x, {{"newshape", target}});
    if (to.size() == 2)
        return apply("Flatten", x, {{"data_format", "channels_last"}});
    return apply("Reshape", x, {{"target_shape", target}});
}

void LayerWriter::give(const KerasTensor& tensor, size_t index)
{
    if (node_.output(index) != VariableId::None)
        results_.tensors[node_.output(index)] = tensor;
}

} // namespace axiscope::keras_format
