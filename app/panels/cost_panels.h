#pragma once

namespace axiscope {

class CostCounter;
class Panels;
class ShownModel;

/// Adds the panels "layers" and "operators", and keeps the first's current row and the canvas' selection together.
void addCostPanels(ShownModel& shown, CostCounter& counter, Panels& panels);

} // namespace axiscope
