#include "app/panels/arrangement.h"

namespace axiscope {

const QStringList& inspectorIds()
{
    static const QStringList ids{"window", "attributes", "values", "reference"};
    return ids;
}

const PanelArrangement& arrangementOf(WorkMode mode)
{
    using enum PanelPlace;
    const QStringList& inspector = inspectorIds();
    static const PanelArrangement inspect{.offered = inspector + QStringList{"graph", "edits", "layers", "operators"},
                                          .front = {"graph", "window"},
                                          .sizes = {260, 380, 270}};
    static const PanelArrangement convert{
        .offered = inspector + QStringList{"graph", "edits", "steps", "change", "text-diff", "code", "memory"},
        .front = {"graph", "steps", "change"},
        .sizes = {310, 380, 320}};
    static const PanelArrangement compare{.offered = {"graph", "cause", "attribute-pairs", "value-pairs", "window",
                                                      "attributes", "edits", "agreement", "error-plot", "noise-plot",
                                                      "structure"},
                                          .front = {"graph", "cause", "agreement"},
                                          .sizes = {260, 390, 210}};
    static const PanelArrangement learn{.offered = inspector + QStringList{"graph", "cells", "notes", "playground"},
                                        .front = {"graph", "window", "notes"},
                                        .moved = {{"graph", Left},
                                                  {"window", Centre},
                                                  {"attributes", Centre},
                                                  {"values", Centre},
                                                  {"reference", Centre},
                                                  {"cells", Centre},
                                                  {"notes", Right},
                                                  {"outline", Right},
                                                  {"steps", Right},
                                                  {"playground", Right}},
                                        .sizes = {280, 360, 290}};
    return *std::array{&inspect, &convert, &compare, &learn}[static_cast<size_t>(mode)];
}

} // namespace axiscope
