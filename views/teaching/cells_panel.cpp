#include "views/teaching/cells_panel.h"

#include "core/ops/rearrange.h"
#include "core/sliding/explanations.h"
#include "core/support/text.h"
#include "views/work/job.h"

#include <QMouseEvent>
#include <QPainter>

namespace axiscope {
namespace {

constexpr size_t mostInputs = 4;

/// For measuring a drawing.
class BlankSurface : public Surface {
public:
    void box(const QRectF& /*rect*/, double /*radius*/, const QColor& /*fill*/, const Stroke& /*stroke*/) override {}
    void path(const QPainterPath& /*path*/, const QColor& /*fill*/, const Stroke& /*stroke*/) override {}
    void text(const QPointF& /*baseline*/, const QFont& /*font*/, const QColor& /*colour*/,
              const std::string& /*text*/) override
    {
    }
};

/// Still without its values.
std::optional<SmallTensor> smallTensorOf(const ModelSnapshot& snapshot, VariableId id)
{
    constexpr size_t longestName = 30;
    const Variable& variable = snapshot.graph().variable(id);
    const std::string& name = variable.name;
    const auto dims = variable.info.dims();
    SmallTensor tensor{printable(name.substr(name.size() - std::min(name.size(), longestName))), dims.value_or(Dims())};
    std::ranges::transform(snapshot.axes().of(id).names(), std::back_inserter(tensor.axes), printable);
    tensor.axes.resize(tensor.dims.size());
    return dims && tensor.isDrawable() ? std::optional(tensor) : std::nullopt;
}

/// Empty unless the node is a transposition or a reshape of any kind, in whichever format.
Dims sourcesOf(const ModelSnapshot& snapshot, const Node& node, const Dims& input)
{
    const Variable* result = snapshot.lowered().find(node.output());
    const Node* mover = result == nullptr ? nullptr : snapshot.lowered().find(result->producer);
    if (mover == nullptr || mover->problem || mover->input(0) != node.input(0))
        return {};
    Dims sources = sequence(0, static_cast<size_t>(elementCount(input)));
    const auto* transpose = mover->op.as<ops::Transpose>();
    if (transpose == nullptr)
        return isOneOf(mover->op.name(), {"reshape", "flatten", "squeeze", "unsqueeze"}) ? sources : Dims();
    const Dims strides = rowMajorStrides(input);
    for (int64_t& source : sources) {
        int64_t rest = std::exchange(source, 0);
        for (int64_t axis = std::ssize(input); axis-- > 0;) {
            const int64_t from = transpose->from[axis];
            source += rest % input[from] * strides[from];
            rest /= input[from];
        }
    }
    return sources;
}

} // namespace

CellsPanel::CellsPanel(QWidget* parent) : QWidget(parent), loading_(new Job(tr("Reading the cells"), this))
{
    setMouseTracking(true);
    setAccessibleName(tr("The values that go into the node, and those that come out"));
    connect(loading_, &Job::failed, this, [this](const QString& message) {
        hint_ = message;
        update();
    });
}

bool CellsPanel::showNode(const ModelSnapshot& snapshot, NodeId id, const std::shared_ptr<const Trace>& trace,
                          const std::set<VariableId>& concealed)
{
    loading_->cancel();
    read_ = {};
    cells_.reset();
    marked_.reset();
    hint_.clear();
    update();
    const Node* node = snapshot.isEmpty() ? nullptr : snapshot.graph().find(id);
    if (node == nullptr || node->output() == VariableId::None || node->input(0) == VariableId::None)
        return false;
    const auto first = smallTensorOf(snapshot, node->input(0));
    const auto output = smallTensorOf(snapshot, node->output());
    if (!first || !output)
        return false;
    NodeCells cells{printable(node->op.name()), {}, *output, sourcesOf(snapshot, *node, first->dims)};
    // Each with its role.
    std::vector<std::pair<VariableId, std::string>> operands;
    for (size_t i = 0; i < (cells.sources.empty() ? node->inputs.size() : 1); ++i) {
        const std::string role = snapshot.roleOfInput(*node, i);
        if (node->inputs[i] == VariableId::None || isOneOf(role, {"shape", "sizes"}))
            continue;
        const auto input = smallTensorOf(snapshot, node->inputs[i]);
        if (!input || operands.size() == mostInputs)
            return false;
        cells.inputs.push_back(*input);
        operands.emplace_back(node->inputs[i], role.size() > 1 ? role + " " : "");
    }
    // A trace of another snapshot's graph would give the values of whatever has this id there.
    if (!trace || trace->graph.find(node->output()) != snapshot.lowered().find(node->output()))
        hint_ = tr("Run the model (F5) to see the values in this node.");
    else if (std::ranges::any_of(operands, [&](const auto& operand) { return concealed.contains(operand.first); }))
        hint_ = tr("This node's values would give the answer away.");
    else
        read_ = [=, result = concealed.contains(node->output()) ? VariableId::None
                                                                : node->output()](const Progress& progress) {
            const auto filled = [&](SmallTensor tensor, VariableId variable) {
                const Tensor values = trace->valueOf(variable, progress);
                if (values.dims() != tensor.dims)
                    fail("In this run, {} has another shape.", quote(tensor.name));
                tensor.values = values.reals();
                return tensor;
            };
            NodeCells read{cells.label,
                           {},
                           result == VariableId::None ? cells.output : filled(cells.output, result),
                           cells.sources};
            for (size_t i = 0; i < operands.size(); ++i) {
                const SmallTensor input = filled(cells.inputs[i], operands[i].first);
                if (i > 0 && input.values.size() == 1)
                    read.label += ",  " + printable(operands[i].second) + spellNumber(input.values.front(), 4);
                else
                    read.inputs.push_back(input);
            }
            return read;
        };
    load();
    return true;
}

void CellsPanel::load()
{
    if (read_ && isVisible())
        loading_->start(std::exchange(read_, {}), [this](const NodeCells& cells) {
            cells_ = cells;
            update();
        });
}

void CellsPanel::showEvent(QShowEvent* /*event*/)
{
    load();
}

void CellsPanel::paintEvent(QPaintEvent* /*event*/)
{
    QPainter painter(this);
    const Theme theme = Theme::of(this);
    if (!cells_) {
        painter.setPen(theme.muted);
        return painter.drawText(rect(), Qt::AlignCenter | Qt::TextWordWrap, hint_);
    }
    BlankSurface blank;
    drawing_ = drawCells(blank, theme, *cells_, marked_);
    constexpr double margins = 36;
    const double scale =
        std::max(std::min({(width() - margins) / drawing_.size.width(), (height() - margins) / drawing_.size.height(),
                           1.7 * Theme::magnification()}),
                 0.1);
    transform_ = QTransform::fromTranslate(width() / 2.0, (height() - drawing_.size.height() * scale) / 2);
    painter.setTransform(transform_.scale(scale, scale));
    PainterSurface surface(painter);
    drawCells(surface, theme, *cells_, marked_);
}

void CellsPanel::mouseMoveEvent(QMouseEvent* event)
{
    const QPointF point = transform_.inverted().map(event->position());
    const auto cell =
        std::ranges::find_if(drawing_.cells, [&](const auto& each) { return each.first.contains(point); });
    const auto marked = cell == drawing_.cells.end() ? std::nullopt : std::optional(cell->second);
    if (std::exchange(marked_, marked) != marked)
        update();
}

} // namespace axiscope
