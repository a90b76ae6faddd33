// Prints the processor time, in milliseconds, of frames of a model with all its groups open.
#include "core/formats/open.h"
#include "core/model/toolbox.h"
#include "views/canvas/graph_view.h"
#include "views/canvas/viewing.h"

#include <QApplication>

#include <ctime>

using namespace axiscope;

namespace {

double timeFrames(GraphView& view, const std::function<void(int frame)>& change)
{
    constexpr int frames = 200;
    QPixmap screen(view.size());
    view.render(&screen);
    const std::clock_t start = std::clock();
    for (int frame = 0; frame < frames; ++frame) {
        change(frame);
        view.render(&screen);
    }
    return 1000.0 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC / frames;
}

} // namespace

int main(int argc, char** argv)
{
    if (argc != 2)
        return 2;
    qputenv("QT_QPA_PLATFORM", "offscreen");
    const QApplication application(argc, argv);
    const Toolbox toolbox = Toolbox::standard();
    const ModelSnapshot snapshot(analyse(openModel(argv[1], toolbox.formats), {}, toolbox.dialects));
    Viewing viewing{.level = Level::Nodes};
    const auto scene = sceneFor(snapshot, viewing, {.mayDraft = false});

    GraphView view;
    view.resize(1100, 800);
    view.setScene(scene, false);
    view.show();
    const QPointF middle = scene->frames[scene->mainPath[scene->mainPath.size() / 2]].center();
    const auto zoomInAndOut = [&](int frame) { view.zoomBy(frame % 2 == 0 ? 1.01 : 1 / 1.01); };
    const double panning = timeFrames(view, [&](int frame) { view.centreOn(middle + QPointF(0, 20 * (frame - 100))); });
    const double zooming = timeFrames(view, zoomInAndOut);
    view.fitAll();
    const double overview = timeFrames(view, zoomInAndOut);
    fmt::print("{} {} {}\n", panning, zooming, overview);
}
