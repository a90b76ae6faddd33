#include "app/document/document.h"

#include "app/document/step_checks.h"
#include "app/document/write_queue.h"
#include "core/edits/editor.h"
#include "core/support/text.h"
#include "views/qt_text.h"

namespace axiscope {
namespace {

QString titleOf(const Graph& graph, std::span<const Edit> edits)
{
    std::vector<std::string> attributes;
    std::set<std::pair<NodeId, VariableId>> subjects;
    for (const Edit& edit : edits) {
        subjects.emplace(edit.node, edit.variable);
        if (const std::string name = attributeOf(edit.action); std::ranges::count(attributes, name) == 0)
            attributes.push_back(name);
    }
    const Node* node = graph.find(edits.front().node);
    const Variable* variable = graph.find(edits.front().variable);
    const std::string subject = subjects.size() > 1   ? counted(subjects.size(), "node")
                                : node != nullptr     ? labelOf(*node)
                                : variable != nullptr ? printable(variable->name)
                                                      : "an added node";
    return Document::tr("%1 of %2").arg(qt(join(attributes, ", ", printable)), qt(subject));
}

} // namespace

/// Swaps the edits from `kept` on for others, so that it holds only what differs.
class Document::EditCommand : public QUndoCommand {
public:
    /// If it `isMade`, the document has the new edits already, and `others` are those to go back to.
    EditCommand(Document& document, size_t kept, std::vector<Edit> others, QString title, bool isMade = false)
        : document_(document), kept_(kept), others_(std::move(others)), isMade_(isMade)
    {
        setText(title.replace('&', "&&"));
    }

    void redo() override
    {
        if (!std::exchange(isMade_, false))
            undo();
    }
    void undo() override
    {
        std::vector<Edit> edits = std::move(document_.edits_);
        const auto end = edits.begin() + static_cast<std::ptrdiff_t>(kept_);
        std::vector<Edit> taken(std::make_move_iterator(end), std::make_move_iterator(edits.end()));
        edits.resize(kept_);
        std::ranges::move(std::exchange(others_, std::move(taken)), std::back_inserter(edits));
        document_.adopt(std::move(edits));
    }

private:
    Document& document_;
    size_t kept_;
    std::vector<Edit> others_;
    bool isMade_;
};

class Document::BindCommand : public QUndoCommand {
public:
    BindCommand(Document& document, ShapeBindings other)
        : QUndoCommand(other.values == document.bindings_.values ? Document::tr("input shapes")
                                                                 : Document::tr("input values")),
          document_(document),
          other_(std::move(other))
    {
    }

    void redo() override { undo(); }
    void undo() override
    {
        std::swap(document_.bindings_, other_);
        document_.staysClean_ = document_.undo_.isClean();
        Q_EMIT document_.adjusted();
        document_.update();
    }

private:
    Document& document_;
    ShapeBindings other_;
};

Document::Document(Toolbox toolbox, const std::vector<Pass>& passes, QObject* parent)
    : QObject(parent),
      toolbox_(std::move(toolbox)),
      passes_(passes),
      checks_(new StepChecks(this)),
      writes_(new WriteQueue(this)),
      opening_(addJob(tr("Opening"))),
      updating_(addJob(tr("Inferring shapes"))),
      recording_(addJob(tr("Recording the steps"))),
      tracing_(addJob(tr("Running"))),
      readingShapes_(addJob(tr("Reading the inputs")))
{
    connect(&undo_, &QUndoStack::indexChanged, this, [this] {
        if (std::exchange(staysClean_, false))
            undo_.setClean();
    });
    connect(checks_, &StepChecks::changed, this, &Document::checksChanged);
    connect(writes_, &WriteQueue::failed, this, &Document::failed);
    const auto stopRunning = [this] { running_ = false; };
    connect(tracing_, &Job::failed, this, stopRunning);
    connect(tracing_, &Job::stopped, this, stopRunning);
    for (const Job* job : {updating_, recording_}) {
        connect(job, &Job::failed, this, &Document::forgetRequests);
        connect(job, &Job::stopped, this, [this] {
            forgetRequests();
            if (shown_.edits != edits_ || shown_.bindings != bindings_)
                Q_EMIT failed(tr("The update was cancelled, so the graph doesn't show your last change yet. It catches "
                                 "up at the next step or edit."));
        });
    }
}

Job* Document::addJob(const QString& title)
{
    auto* job = new Job(title, this);
    connect(job, &Job::failed, this, &Document::failed);
    connect(job, &Job::ended, this, [this] {
        if (!isUpdating())
            Q_EMIT idle();
    });
    return job;
}

bool Document::isUpdating() const
{
    const bool awaitsHistory = recording_->isRunning() && needsHistory();
    return opening_->isRunning() || readingShapes_->isRunning() || updating_->isRunning() || awaitsHistory;
}

void Document::move(const Move& move)
{
    if (!isOpen())
        return;
    moves_.push_back(move);
    update();
}

void Document::moveToPass(size_t id)
{
    move([pipeline = pipeline_, id](const History& history, const Cursor& from) {
        const auto pass = pipeline->indexOf(id);
        return pass && *pass < history.passes().size() ? Cursor{history.passes()[*pass].end, pass} : from;
    });
}

void Document::changePipeline(const std::function<void(Pipeline&)>& change)
{
    if (!isOpen())
        return;
    Pipeline pipeline = *pipeline_;
    change(pipeline);
    pipeline_ = basis_.pipeline = std::make_shared<const Pipeline>(std::move(pipeline));
    basis_.history = nullptr;
    recording_->cancel();
    update();
}

void Document::restorePipeline()
{
    changePipeline([this](Pipeline& pipeline) { pipeline = usualPipeline(toolbox_, *analysis().model, passes_); });
}

void Document::editAsTyped(const std::vector<EditText>& texts)
{
    std::vector<Edit> edits;
    try {
        inFile(utf8(analysis().model->path.filename()), [&] {
            for (const EditText& text : texts)
                edits.push_back(parseEdit(analysis().source, text));
        });
    } catch (const Diagnostic& diagnostic) {
        edits.clear();
        Q_EMIT failed(qt(diagnostic.what()));
    }
    editAll(edits);
}

void Document::editAll(const std::vector<Edit>& edits)
{
    if (edits.empty())
        return preview({});
    // Trying one edit costs only what its node does, and a refusal here leaves the undone steps to be redone.
    const Analysis& present = isPreviewing() ? *unpreviewed_ : analysis();
    Editor trial(present.bound, present.source, toolbox_.dialects);
    try {
        if ((isPreviewing() || (shown_.edits == edits_ && shown_.bindings == bindings_)) &&
            !std::holds_alternative<ReplaceValues>(edits.front().action))
            inFile(utf8(present.model->path.filename()), [&] { trial.apply(edits.front()); });
    } catch (const Diagnostic& diagnostic) {
        preview({});
        Q_EMIT failed(qt(diagnostic.what()));
        return;
    }
    undo_.push(new EditCommand(*this, edits_.size(), edits, titleOf(analysis().source, edits)));
    std::vector<std::string> notices = trial.notices();
    std::ranges::copy(trial.forecasts(), std::back_inserter(notices));
    if (!notices.empty())
        Q_EMIT noticed(qt(join(notices, "\n")));
}

void Document::setEdits(const std::vector<Edit>& edits, const QString& title)
{
    const auto firstOther = std::ranges::mismatch(edits, edits_).in1;
    if (edits != edits_)
        undo_.push(
            new EditCommand(*this, static_cast<size_t>(firstOther - edits.begin()), {firstOther, edits.end()}, title));
}

void Document::offerToUndo(const std::vector<Edit>& made)
{
    for (size_t i = 0; i < made.size(); ++i)
        undo_.push(new EditCommand(*this, i, {}, titleOf(analysis().source, {&made[i], 1}), true));
}

void Document::adopt(std::vector<Edit> edits)
{
    edits_ = std::move(edits);
    previewed_.clear();
    update();
    Q_EMIT adjusted();
}

void Document::preview(const std::vector<Edit>& edits)
{
    if (edits == previewed_)
        return;
    // The update that is under way may finish, or a large model would show nothing until the mouse rests.
    const bool waits = isPreviewing() && !edits.empty() && isUpdating();
    if (!isPreviewing())
        unpreviewed_ = shown_.analysis;
    previewed_ = edits;
    if (!waits)
        update();
}

std::vector<Edit> Document::wantedEdits() const
{
    std::vector<Edit> edits = edits_;
    edits.insert(edits.end(), previewed_.begin(), previewed_.end());
    return edits;
}

/// Takes back the last step, which has turned out impossible.
void Document::withdrawEdits()
{
    if (!undo_.canUndo()) {
        bindings_ = basis_.bindings;
        return update();
    }
    // The stack forgets an obsolete command as it undoes it, but doesn't run it.
    auto* last = const_cast<QUndoCommand*>(undo_.command(undo_.index() - 1));
    last->undo();
    last->setObsolete(true);
    undo_.undo();
}

void Document::bind(const ShapeBindings& bindings)
{
    if (bindings != bindings_)
        undo_.push(new BindCommand(*this, bindings));
}

const std::vector<StepCheck>& Document::checks() const
{
    return checks_->results();
}

void Document::checkSteps()
{
    if (!isOpen())
        return;
    checksWanted_ = true;
    if (shown_.history)
        checkIfDue();
    else
        update();
}

void Document::run(const InputChoice& inputs)
{
    inputs_ = inputs;
    const auto start = [this](const std::map<std::string, Dims>& shapes) {
        ShapeBindings bindings = bindings_;
        for (const auto& [name, dims] : shapes) {
            if (!bindings.inputs.contains(name) || bindings.inputs[name] == shapesOfRuns_[name])
                bindings.inputs[name] = shapesOfRuns_[name] = dims;
        }
        running_ = true;
        if (bindings != bindings_)
            return bind(bindings);
        runInBackground();
        if (checks_->isStarted() && !isUpdating())
            checkSteps();
    };
    const Graph& graph = analysis().model->graph;
    if (std::ranges::all_of(graph.body().inputs, [&](VariableId id) { return graph.info(id).shape.has_value(); }))
        return start({});
    readingShapes_->start([graph, inputs](const Progress&) { return shapesForOpenRanks(graph, inputs.files); }, start);
}

} // namespace axiscope
