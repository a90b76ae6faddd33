#pragma once

#include <QObject>

namespace axiscope {

class CostCounter;
class Inspector;
class Panels;
class ReferencePanel;
class ShownModel;
class ValuesPanel;
class WindowPanel;
struct NodePlace;

/// The inspector: the panels that describe the selection, of which only those that suit it have a tab.
class InspectorPanels : public QObject {
    Q_OBJECT

public:
    InspectorPanels(ShownModel& shown, Panels& panels, QObject* parent);

    WindowPanel& window() const { return *window_; }
    Inspector& details() const { return *details_; }
    ValuesPanel& values() const { return *values_; }
    CostCounter& costs() const { return *costs_; }

private:
    void showSelection();
    void showDetails();
    void followLink(const NodePlace& place);
    bool hasFocus() const;

    ShownModel& shown_;
    Panels& panels_;
    CostCounter* costs_;
    WindowPanel* window_;
    Inspector* details_;
    ValuesPanel* values_;
    ReferencePanel* reference_;
};

} // namespace axiscope
