#include "core/model/export.h"
#include "tests/support/browser.h"
#include "tests/support/case_files.h"

#include <QProcess>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

/// What node prints.
std::string inNode(const QStringList& arguments)
{
    QProcess node;
    node.setProcessChannelMode(QProcess::MergedChannels);
    node.start("node", arguments);
    node.waitForFinished(300'000);
    return node.readAll().trimmed().toStdString();
}

} // namespace

class BundlersTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aBundleFindsItsWeights()
    {
        if (!exists(sourcePath("node_modules/webpack")))
            QSKIP("This needs the bundlers, which ./dev lint installs.");
        // Each backend arranges these weights in its own way, and Vite would write smaller ones into the script.
        const Graph graph = graphOf(spelledOut("input x: f32[batch, 8, 5, 5] weights w: [16, 8, 3, 3] "
                                               "output y = conv(x, w, size=[3, 3])")
                                        .toStdString());
        Browser browser;
        const Path project = browser.newFolder();
        writeLowered(graph, toolbox().target("web"), {}, project / "model");
        const std::vector<std::string> bundlers{"vite", "webpack", "esbuild"};
        for (const std::string& bundler : bundlers) {
            const Path site = browser.newFolder();
            const Path program = browser.newFolder();
            COMPARE_TEXT(inNode({sourcePath("tests/support/bundle.mjs").c_str(), bundler.c_str(), project.c_str(),
                                 site.c_str(), program.c_str()}),
                         "");
            const QString script =
                QString("console.log(await (await import('%1/model.mjs')).load(['webassembly', 'fallback']))");
            COMPARE_TEXT(inNode({"--input-type=module", "-e", script.arg(program.c_str())}),
                         "webassembly true, fallback true");
            browser.add(site, {}, "return load(['webgpu', 'webassembly', 'fallback']);");
        }
        for (const Browser::Result& result : browser.run())
            COMPARE_TEXT(result.answer + result.error, "webgpu true, webassembly true, fallback true");
    }
};

QTEST_GUILESS_MAIN(BundlersTest)
#include "bundlers_test.moc"
