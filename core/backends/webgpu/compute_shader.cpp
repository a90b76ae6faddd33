#include "core/backends/webgpu/compute_shader.h"

#include "core/backends/kernels/generated_file.h"
#include "core/backends/kernels/languages.h"
#include "core/backends/webgpu/tiled_product.h"
#include "core/support/text.h"

namespace axiscope::code {
namespace {

constexpr int64_t mostWorkgroupsInDimension = 65'535;
constexpr int64_t invocations = 64;

constexpr std::string_view elementMain = R"(
fn element(position: i32) -> {type} {{
{element}}}

@compute @workgroup_size({invocations})
fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) member: u32{grid}) {{
  let position = i32({workgroup} * {invocations} + member);
  if (position < {count}) {{
    store(position, element(position));
  }}
}}
)";

constexpr std::string_view productFunctions = R"(
{extents}
fn left(matrix: i32, row: i32, k: i32) -> f32 {{
{left}}}

fn right(matrix: i32, k: i32, n: i32) -> f32 {{
{right}}}

fn finished(value: f32, position: i32, column: i32) -> f32 {{
{epilogue}}}

fn put(matrix: i32, row: i32, n: i32, sum: f32) {{
  let position = {position};
  store(position, finished({biased}, position, position % {lastExtent}));
}}
${{tiling}})";

constexpr std::string_view tiling = R"(
// Multiplies a stack of matrices, whose elements "left" and "right" give, and hands the results to "put". In a
// convolution, a row is a position of the window, and the depth runs over its taps and their channels.
// A workgroup computes 32 rows by 32 columns, and each of its members 4 by 4. They take 8 terms of the sums at a time,
// whose factors they fetch together.
var<workgroup> lefts: array<array<vec4f, 8>, 8>;
var<workgroup> rights: array<array<vec4f, 8>, 8>;

// What a tile has beyond the last row or column repeats that one, and is never stored.
fn four_lefts(matrix: i32, row: i32, k: i32) -> vec4f {
  if (k >= depth()) { return vec4f(); }
  let r = min(row + vec4i(0, 1, 2, 3), vec4i(row_count() - 1));
  return vec4f(left(matrix, r.x, k), left(matrix, r.y, k), left(matrix, r.z, k), left(matrix, r.w, k));
}

fn four_rights(matrix: i32, k: i32, n: i32) -> vec4f {
  if (k >= depth()) { return vec4f(); }
  let c = min(n + vec4i(0, 1, 2, 3), vec4i(column_count() - 1));
  return vec4f(right(matrix, k, c.x), right(matrix, k, c.y), right(matrix, k, c.z), right(matrix, k, c.w));
}

@compute @workgroup_size(8, 8)
fn main(@builtin(workgroup_id) id: vec3u, @builtin(num_workgroups) grid: vec3u,
        @builtin(local_invocation_id) member: vec3u) {
  let across = (column_count() + 31) / 32;
  let down = (row_count() + 31) / 32;
  let tile = i32(id.y * grid.x + id.x);
  let matrix = tile / (across * down);
  if (matrix >= matrix_count()) { return; }
  let row = tile / across % down * 32 + i32(member.y) * 4;
  let n = tile % across * 32 + i32(member.x) * 4;
  var sums = mat4x4f();
  for (var first = 0; first < depth(); first += 8) {
    lefts[member.x][member.y] = four_lefts(matrix, row, first + i32(member.x));
    rights[member.y][member.x] = four_rights(matrix, first + i32(member.y), n);
    workgroupBarrier();
    for (var term = 0; term < 8; term++) {
      let l = lefts[term][member.y];
      let r = rights[term][member.x];
      sums += mat4x4f(l.x * r, l.y * r, l.z * r, l.w * r);
    }
    workgroupBarrier();
  }
  for (var i = 0; i < min(4, row_count() - row); i++) {
    for (var j = 0; j < min(4, column_count() - n); j++) {
      put(matrix, row + i, n + j, sums[i][j]);
    }
  }
}
)";
/// As in that source.
constexpr int64_t tileExtent = 32;
constexpr auto tilingExtents = std::to_array<std::string_view>({"matrix_count", "row_count", "column_count", "depth"});

int64_t partsOf(int64_t whole, int64_t part)
{
    return (whole + part - 1) / part;
}

class ShaderWriter {
public:
    ShaderWriter(Plan& plan, const Plan::Step& step, const std::vector<size_t>& bankOf)
        : plan_(plan), step_(step), bankOf_(bankOf)
    {
        printer_.language().load = [](const std::string& array, Type /*type*/, const std::string& offset) {
            return fmt::format("{}({})", array, offset);
        };
    }

    std::vector<ComputeShader> write()
    {
        const auto product = TiledProduct::of(step_);
        if (!product)
            return {elementwise()};
        std::vector<std::string> tests;
        for (const Extent& extent : {product->rows, product->columns, product->depth}) {
            if (!extent.isNumber())
                tests.push_back(fmt::format("{} >= {}", plan_.sizes.spell(extent), TiledProduct::leastExtent));
        }
        if (tests.empty())
            return {tiled(*product)};
        std::vector both{tiled(*product), elementwise()};
        both[0].workgroups = fmt::format("{} ? {} : [0]", join(tests, " && "), both[0].workgroups);
        both[1].workgroups = fmt::format("{} ? [0] : {}", join(tests, " && "), both[1].workgroups);
        return both;
    }

private:
    const std::string& nameOf(Type type) { return printer_.language().types[static_cast<size_t>(type)]; }

    static Dims gridOf(int64_t count)
    {
        const int64_t rows = partsOf(count, mostWorkgroupsInDimension);
        return rows == 1 ? Dims{count} : Dims{partsOf(count, rows), rows};
    }

    /// `partsOf` in JavaScript.
    std::string spellParts(const Extent& whole, int64_t part)
    {
        return whole.isNumber() ? std::to_string(partsOf(whole.number(), part))
                                : fmt::format("Math.ceil({} / {})", plan_.sizes.spell(whole), part);
    }

    ComputeShader finished(const std::string& main, std::string workgroups, bool isTiled = false)
    {
        Shape sizes = printer_.takeSizes();
        return {"\n" + bindings(sizes.size()) + printer_.takeRoutines() + main, std::move(workgroups), std::move(sizes),
                isTiled};
    }

    ComputeShader elementwise()
    {
        const Kernel& kernel = step_.kernel;
        const Extent count = kernel.count();
        const Dims grid = count.isNumber() ? gridOf(partsOf(count.number(), invocations)) : Dims();
        const std::string element = printer_.element(kernel);
        const std::string main = fmt::format(
            elementMain, fmt::arg("type", nameOf(kernel.type)), fmt::arg("element", element),
            fmt::arg("invocations", invocations),
            fmt::arg("grid", grid.empty() ? ",\n        @builtin(num_workgroups) grid: vec3u" : ""),
            fmt::arg("workgroup", grid.size() == 1 ? "id.x"
                                                   : fmt::format("(id.y * {} + id.x)",
                                                                 grid.empty() ? "grid.x" : std::to_string(grid[0]))),
            fmt::arg("count", printer_.expression(count)));
        return finished(main, grid.empty() ? "[" + spellParts(count, invocations) + "]" : arrayLiteral(grid));
    }

    ComputeShader tiled(const TiledProduct& product)
    {
        const Shape extents{product.matrices, product.rows, product.columns, product.depth};
        const std::optional<Dims> fixed = toDims(extents);
        std::string definitions;
        for (size_t i = 0; i < extents.size(); ++i)
            definitions +=
                fmt::format("fn {}() -> i32 {{ return {}; }}\n", tilingExtents.at(i), printer_.expression(extents[i]));
        const Expression sum = Expression::named("sum", Type::Real);
        const std::string main = fmt::format(
            productFunctions, fmt::arg("extents", definitions), fmt::arg("left", printer_.returning(product.left, 1)),
            fmt::arg("right", printer_.returning(product.right, 1)),
            fmt::arg("epilogue", printer_.returning(step_.layer->epilogue, 1)),
            fmt::arg("position", printer_.expression(product.position)),
            fmt::arg("biased", printer_.expression(step_.layer->bias ? sum + product.bias : sum)),
            fmt::arg("lastExtent", printer_.expression(plan_.graph.info(step_.variable).shape.value().back())));
        return finished(
            main,
            fixed ? arrayLiteral(
                        gridOf((*fixed)[0] * partsOf((*fixed)[1], tileExtent) * partsOf((*fixed)[2], tileExtent)))
                  : fmt::format("[{} * {} * {}]", plan_.sizes.spell(product.matrices),
                                spellParts(product.rows, tileExtent), spellParts(product.columns, tileExtent)),
            true);
    }

    /// The buffers, and a function for each operand that reads it.
    std::string bindings(size_t sizeCount)
    {
        const Kernel& kernel = step_.kernel;
        // An integer's bits must not pass through a real, which a GPU may flush to zero.
        const bool hasIntegers = kernel.type == Type::Integer ||
                                 std::ranges::count(kernel.operands, Type::Integer, &Kernel::Operand::type) > 0;
        const Type stored = hasIntegers ? Type::Integer : Type::Real;
        const auto converted = [&](const std::string& value, Type from, Type to) {
            return from == to ? value : fmt::format("bitcast<{}>({})", nameOf(to), value);
        };
        std::string offsets;
        std::string functions;
        std::vector<bool> isReadOnly(std::ranges::max(bankOf_) + 1);
        for (size_t i = 0; i < kernel.operands.size(); ++i) {
            const Kernel::Operand& operand = kernel.operands[i];
            isReadOnly[bankOf_[i]] = step_.operands[i].isWeight;
            offsets += operand.name + ": i32, ";
            functions += fmt::format(
                "fn {}(i: i32) -> {} {{ return {}; }}\n", operand.name, nameOf(operand.type),
                converted(fmt::format("bank{}[at.{} + i]", bankOf_[i], operand.name), stored, operand.type));
        }
        offsets += "y: i32";
        for (size_t i = 0; i < sizeCount; ++i)
            offsets += fmt::format(", size{}: i32", i);
        std::string text =
            fmt::format("struct Offsets {{ {} }}\n@group(0) @binding(0) var<uniform> at: Offsets;\n", offsets);
        for (size_t bank = 0; bank < isReadOnly.size(); ++bank)
            text += fmt::format("@group(0) @binding({}) var<storage, {}> bank{}: array<{}>;\n", bank + 1,
                                isReadOnly[bank] ? "read" : "read_write", bank, nameOf(stored));
        return fmt::format("{}\n{}fn store(i: i32, value: {}) {{ bank{}[at.y + i] = {}; }}\n", text, functions,
                           nameOf(kernel.type), bankOf_.back(), converted("value", kernel.type, stored));
    }

    Plan& plan_;
    const Plan::Step& step_;
    const std::vector<size_t>& bankOf_;
    Printer printer_{wgsl()};
};

} // namespace

std::string_view tilingSource()
{
    return tiling;
}

std::vector<ComputeShader> computeShadersFor(Plan& plan, const Plan::Step& step, const std::vector<size_t>& bankOf)
{
    return ShaderWriter(plan, step, bankOf).write();
}

} // namespace axiscope::code
