#pragma once

#include "app/comparison/comparison_slot.h"
#include "views/work/comparison_request.h"
#include "views/work/files_in_use.h"

namespace axiscope {

class RepairedModel;

/// Two slots, and the comparison of what they hold. It compares again whenever either changes, but never drops the
/// unsaved changes of B by itself. A dump always ends up as A.
class ComparisonDocument : public QObject {
    Q_OBJECT

public:
    enum Side : uint8_t { A, B };

    ComparisonDocument(const Toolbox& toolbox, QObject* parent);

    const ComparisonSlot& slot(size_t side) const { return *slots_.at(side); }
    /// With its tab's edits. Null for a dump, and until it is ready.
    const std::shared_ptr<const Analysis>& a() const { return a_.analysis; }
    const std::shared_ptr<const NamedTensors>& dump() const { return slot(A).content().dump; }
    RepairedModel& b() const { return *b_; }
    bool isReady(size_t side) const;
    bool isOpening(size_t side) const;
    bool isComparing() const;
    FilesInUse filesInUse() const;

    /// Where these read B anew, they drop its unsaved changes.
    void fill(size_t side, const SlotSource& source);
    void swap();
    void readAgain();
    /// B is from now on the file that it was saved as.
    void adoptSaved(const Path& path);
    /// While nobody looks, what has changed is only noted.
    void setWatched(bool isWatched);

    const ComparisonRequest& request() const { return request_; }
    void setRequest(const ComparisonRequest& request);
    /// The last one of the present files, which may be from before an edit. Null if there is none.
    const std::shared_ptr<const compare::Comparison>& comparison() const { return comparison_; }
    /// B still has the values that A's inputs were fixed to before, since taking the new ones would lose its changes.
    bool hasOldFixedInputs() const;
    /// `comparison` is about the present edits and request.
    bool hasVerdict() const;
    /// The comparison, with how its models depart from their files. There must be a verdict.
    compare::Comparison verdict() const;

Q_SIGNALS:
    /// Anything that the functions above return.
    void changed();
    void comparisonChanged();
    void failed(const QString& message);

private:
    struct Original {
        std::shared_ptr<const Analysis> analysis;
        std::vector<std::string> unsavedEdits;
    };
    /// The state of B that a comparison is about.
    struct StateOfB {
        std::shared_ptr<const Model> model;
        std::vector<Edit> edits;
        bool operator==(const StateOfB&) const = default;
    };

    void takeContent(ComparisonSlot* slot);
    void takeA();
    void takeB();
    void forgetComparison();
    void readWhatHasChanged();
    StateOfB stateOfB() const;
    void compareIfDue();

    const Toolbox& toolbox_;
    std::array<ComparisonSlot*, 2> slots_;
    Original a_;
    RepairedModel* b_;
    Job* analysing_;
    Job* comparing_;
    ComparisonRequest request_;
    bool isWatched_ = true;
    /// What the last comparison was started on, and whether it has given `comparison_`.
    StateOfB tried_;
    bool hasArrived_ = false;
    std::shared_ptr<const compare::Comparison> comparison_;
    /// Those of A, as B has taken them over.
    decltype(ShapeBindings::values) fixedInputs_;
};

} // namespace axiscope
