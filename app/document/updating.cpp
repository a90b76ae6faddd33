// How what a document shows catches up with what the user has asked for.
#include "app/document/document.h"
#include "app/document/step_checks.h"
#include "views/qt_text.h"

namespace axiscope {
namespace {

/// Beyond this, the history is recorded only once a step is taken.
constexpr size_t mostNodesRecordedUnasked = 20'000;
/// Steps are checked on opening where that takes a moment, at the first step where memory allows, and else on request.
constexpr int64_t mostBytesCheckedAtOnce = 50'000'000;
constexpr int64_t mostBytesCheckedUnasked = 1'000'000'000;
constexpr int64_t traceBudgetBytes = 1'000'000'000;

} // namespace

Document::Shown Document::atSource(const Basis& basis)
{
    const ModelSnapshot snapshot(basis.analysis);
    return {basis, {}, snapshot, {}, snapshot.totalCost()};
}

/// Passes that fail must not stay asked for, or every later step would fail too.
void Document::forgetRequests()
{
    moves_.clear();
    checksWanted_ = false;
    if (basis_.pipeline != shown_.pipeline)
        basis_.history = basis_.analysis == shown_.analysis ? shown_.history : nullptr;
    pipeline_ = basis_.pipeline = shown_.pipeline;
}

bool Document::needsHistory() const
{
    return !moves_.empty() || shown_.cursor != Cursor() || checksWanted_ ||
           (shown_.history && shown_.pipeline != pipeline_);
}

void Document::update()
{
    updating_->cancel();
    if (basis_.bindings != bindings_ || basis_.edits != wantedEdits())
        analyseInBackground();
    else if (!basis_.history && needsHistory())
        recordInBackground();
    else
        snapshotInBackground();
}

void Document::analyseInBackground()
{
    using Outcome = std::variant<Basis, Diagnostic>;
    const auto work = [old = basis_, edits = wantedEdits(), bindings = bindings_,
                       dialects = toolbox_.dialects](const Progress& progress) -> Outcome {
        try {
            const auto unedited =
                bindings == old.bindings ? old.unedited : analyse(old.unedited->model, bindings, dialects, progress);
            return Basis{unedited, bindings, withEdits(unedited, edits, dialects, progress), edits, old.pipeline};
        } catch (Diagnostic& diagnostic) {
            return diagnostic.inFile(utf8(old.unedited->model->path.filename()));
        }
    };
    recording_->cancel();
    updating_->start(work, [this, tried = wantedEdits()](const Outcome& outcome) {
        if (const auto* basis = std::get_if<Basis>(&outcome)) {
            basis_ = *basis;
            return isPreviewing() && !needsHistory() ? snapshotInBackground() : update();
        }
        // A drag may pass through what can't be; the edit that ends it will say so.
        if (isPreviewing())
            return tried != wantedEdits() ? update() : void();
        withdrawEdits();
        Q_EMIT failed(qt(std::get<Diagnostic>(outcome).what()));
    });
}

void Document::recordInBackground()
{
    if (recording_->isRunning())
        return;
    const auto record = [source = basis_.analysis->source, pipeline = basis_.pipeline](const Progress& progress) {
        return std::make_shared<const History>(recordPasses(source, pipeline->passes(), progress));
    };
    recording_->start(record, [this](const std::shared_ptr<const History>& history) {
        basis_.history = history;
        if (needsHistory() || updating_->isRunning() || shown_.analysis != basis_.analysis ||
            shown_.pipeline != basis_.pipeline)
            return update();
        shown_.history = history;
        Q_EMIT historyChanged();
        checkIfDue();
    });
}

void Document::snapshotInBackground()
{
    const auto work = [basis = basis_, old = shown_, pending = moves_](const Progress&) {
        if (!basis.history)
            return atSource(basis);
        const History& history = *basis.history;
        Cursor cursor = old.history ? carriedOver(old.cursor, *old.history, history) : Cursor();
        for (const Move& move : pending)
            cursor = move(history, cursor);
        const ModelSnapshot snapshot = cursor.position == 0 ? ModelSnapshot(basis.analysis)
                                                            : ModelSnapshot(basis.analysis, history, cursor.position);
        return Shown{basis, cursor, snapshot, effectAt(history, cursor), snapshot.totalCost()};
    };
    updating_->start(work, [this](const Shown& next) {
        show(next, !std::exchange(moves_, {}).empty());
        if (isPreviewing() && next.edits != wantedEdits())
            update();
    });
}

void Document::show(const Shown& next, bool moved)
{
    const bool newHistory =
        next.analysis != shown_.analysis || next.history != shown_.history || next.pipeline != shown_.pipeline;
    shown_ = next;
    tracing_->cancel();
    if (std::exchange(trace_, nullptr))
        Q_EMIT traceChanged();
    if (newHistory) {
        checks_->clear();
        Q_EMIT historyChanged();
    }
    Q_EMIT snapshotChanged(moved);
    if (isPreviewing())
        return;
    if (!basis_.history && analysis().source.nodeCount() <= mostNodesRecordedUnasked)
        recordInBackground();
    checkIfDue();
    if (running_)
        runInBackground();
}

void Document::checkIfDue()
{
    if (!shown_.history || isPreviewing() || (checks_->isStarted() && !checksWanted_))
        return;
    const Extent activations = totalCost().outputBytes;
    const int64_t bytes = totalCost().parameterBytes + (activations.isNumber() ? activations.number() : 0);
    const bool hasStepped = shown_.cursor.position > shown_.history->loweredAt();
    if (std::exchange(checksWanted_, false) || bytes <= (hasStepped ? mostBytesCheckedUnasked : mostBytesCheckedAtOnce))
        checks_->start(shown_.history, ModelSnapshot(shown_.analysis), inputs_);
    else if (hasStepped)
        checks_->giveUp(*shown_.history, "The model is large. Check All Steps, in the Passes menu, runs it.");
}

void Document::runInBackground()
{
    const auto work = [snapshot = shown_.snapshot, inputs = inputs_](const Progress& progress) {
        return std::make_shared<const Trace>(
            traceRun(snapshot.lowered(), loadInputs(snapshot, inputs), traceBudgetBytes, progress, inputs.seed));
    };
    tracing_->start(work, [this](const std::shared_ptr<const Trace>& trace) {
        trace_ = trace;
        Q_EMIT traceChanged();
    });
}

} // namespace axiscope
