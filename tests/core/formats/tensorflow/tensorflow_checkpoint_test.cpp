#include "tests/support/tensorflow_fixtures.h"

#include <random>

using namespace axiscope;
using namespace axiscope::testing;
using namespace axiscope::testing::tensorflow;

class TensorFlowCheckpointTest : public QObject {
    Q_OBJECT

    Path copyOfModule(const std::string& name) const
    {
        std::filesystem::copy(dataPath("module"), scratch_ / name, std::filesystem::copy_options::recursive);
        return scratch_ / name;
    }

    Scratch scratch_;

private Q_SLOTS:
    void aCheckpointThatCannotBeReadIsAFinding()
    {
        const std::string data = "variables/variables.data-00000-of-00001";
        const Path missing = copyOfModule("missing");
        std::filesystem::remove_all(missing / "variables");
        VERIFY_CONTAINS(findingsOf(openGraph(missing)), "missing-weights");
        COMPARE_TEXT(shapeOf(openGraph(missing)->source, "block/conv"), "batch×3×3×4");
        VERIFY_CONTAINS(messageOf([&] { runGraph(openGraph(missing)->canonical); }), "whole folder");

        const Path truncated = copyOfModule("truncated");
        std::filesystem::resize_file(truncated / data, 100);
        VERIFY_CONTAINS(findingsOf(openGraph(truncated)), "are truncated");

        const Path linked = copyOfModule("linked");
        std::filesystem::remove(linked / data);
        std::filesystem::create_symlink(dataPath("module") / data, linked / data);
        VERIFY_CONTAINS(findingsOf(openGraph(linked)), "leads out of the model's folder");
    }

    void damageGivesADiagnosticOrAGraph()
    {
        const Path folder = copyOfModule("damaged");
        std::filesystem::copy(dataPath("control-frames.pb"), folder / "frames.pb");
        std::mt19937 engine(1);
        int refused = 0;
        for (const std::string name : {"saved_model.pb", "variables/variables.index", "frames.pb"}) {
            const std::string whole = InputFile(folder / name).readAll();
            for (int trial = 0; trial < 40; ++trial) {
                std::string bytes = whole;
                if (trial % 4 == 0)
                    bytes.resize(engine() % bytes.size());
                else
                    bytes[engine() % bytes.size()] = static_cast<char>(engine());
                writeFile(folder / name, bytes);
                refused +=
                    messageOf([&] { openGraph(name == "frames.pb" ? folder / name : folder); }) != "no diagnostic" ? 1
                                                                                                                   : 0;
            }
            writeFile(folder / name, whole);
        }
        QVERIFY(refused >= 20);
    }

    void aMetaGraphRunsWithItsCheckpoint()
    {
        const Path meta = dataPath("training/model.ckpt-1.meta");
        const ReadOptions named{.weights = dataPath("training/model.ckpt-1.index")};
        for (const Opened& whole : {openGraph(meta), openGraph(dataPath("training/text.meta"), named)}) {
            COMPARE_TEXT(endsOf(whole->source), "image,labels > scores,loss,slope");
            COMPARE_TEXT(disagreements(whole->canonical, "training/answers"), "");
        }
        const Opened cut = openGraph(meta, {.outputs = {"scores:0"}});
        const Opened frozen = savedAgain(cut, scratch_ / "frozen.pb");
        COMPARE_TEXT(endsOf(frozen->source), "image > scores");
        COMPARE_TEXT(differences(runGraph(frozen->canonical), runGraph(cut->canonical), 0, 0), "");
        VERIFY_CONTAINS(messageOf([&] { savedAgain(cut, scratch_ / "saved.meta"); }), "such as frozen.pb");
    }

    void aMetaGraphAloneIsDrawn()
    {
        const Opened alone = openGraph(dataPath("training/text.meta"));
        COMPARE_TEXT(shapeOf(alone->source, "scores"), "batch×3");
        VERIFY_CONTAINS(findingsOf(alone), "name its .index file with --weights");
    }
};

QTEST_GUILESS_MAIN(TensorFlowCheckpointTest)
#include "tensorflow_checkpoint_test.moc"
