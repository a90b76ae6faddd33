#include "core/diagram/labels.h"
#include "core/edits/edit_text.h"
#include "core/formats/arrays/tensor_files.h"
#include "core/run/trace.h"
#include "core/support/text.h"
#include "core/workspace/lessons.h"
#include "core/workspace/prediction.h"
#include "core/workspace/workspace_model.h"
#include "tests/support/work_states.h"

using namespace axiscope;
using namespace axiscope::testing;

namespace {

using Reals = std::vector<double>;

/// A lesson's sample as it is at one of its notes. tests/peers/check_lessons.py has the frameworks' answers.
struct Page {
    Note note;
    ModelSnapshot snapshot;
    Trace trace;

    Page(const Path& folder, size_t lesson, size_t number, const std::function<void(WorkState&)>& change = [](auto&) {})
    {
        const Path path = folder / lessons.at(lesson - 1).file;
        const Workspace workspace = readWorkspace(path, folder);
        note = workspace.notes.at(number - 1);
        change(note.state.value());
        snapshot = snapshotOf(openModelOf(workspace, path, toolbox()), {}, *note.state);
        NamedTensors inputs;
        for (const auto& [name, file] : workspace.inputs)
            inputs[name] = readTensor(file, name);
        trace = traceRun(snapshot.lowered(), completeInputs(snapshot.lowered(), inputs), 1'000'000);
    }

    Tensor tensor(const std::string& name) const { return trace.valueOf(variableNamed(snapshot.lowered(), name).id); }
    Reals values(const std::string& name) const { return tensor(name).reals(); }
    std::string start(const std::string& name, size_t count) const
    {
        const Reals all = values(name);
        return join(std::span(all).first(count), ", ", displayReal);
    }
    const Node& node(const std::string& name) const { return snapshot.graph().node(findNode(snapshot.graph(), name)); }
    ResolvedAxis rows(const std::string& name) const
    {
        return snapshot.windowOf(node(name)).value().resolved[0].value();
    }
    /// The output's height and width, as an answer writes them.
    std::string size() const
    {
        const Dims dims = snapshot.graph().info(node(note.node).output()).dims().value();
        return fmt::format("**{}×{}", dims[2], dims[3]);
    }
};

} // namespace

class LessonsTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    Path samples_ = scratch_ / "samples";

private Q_SLOTS:
    void initTestCase() { unpackLessons(samples_); }

    /// An answer begins, in bold, with what a student should have typed.
    void everyAnswerCountsAsRight()
    {
        for (size_t lesson = 1; lesson <= lessons.size(); ++lesson) {
            const Workspace workspace = readWorkspace(samples_ / lessons[lesson - 1].file, samples_);
            COMPARE_TEXT(workspace.title, lessons[lesson - 1].title);
            for (size_t number = 1; number <= workspace.notes.size(); ++number) {
                const Page page(samples_, lesson, number);
                if (!page.note.asks())
                    continue;
                const auto expected = expectedAnswers(page.note, page.snapshot,
                                                      findNode(page.snapshot.analysis().source, page.note.node));
                QVERIFY2(isRightAnswer(split(page.note.answer, '*').at(2), expected), page.note.title.c_str());
            }
        }
    }

    void lessonOnOutputSize()
    {
        for (size_t note = 1; note <= 5; ++note) {
            const Page page(samples_, 1, note);
            VERIFY_CONTAINS(page.note.answer, page.size());
        }
        QCOMPARE(Page(samples_, 1, 4).rows("slide").span(), 5);
        QCOMPARE(Page(samples_, 1, 5).rows("slide").position(1, 2), 5);
        for (const auto& [padding, size] :
             {std::pair("0:0,0:0", "**3×3"), {"1:2,2:1", "**4×4"}, {"2:2,0:4", "**5×5"}, {"2:3,5:0", "**5×5"}}) {
            const auto pad = [value = padding](WorkState& state) {
                state.edits.push_back({"slide", parseNodeAction("padding", value)});
            };
            COMPARE_TEXT(Page(samples_, 1, 6, pad).size(), size);
        }
    }

    void lessonOnSame()
    {
        QCOMPARE(Page(samples_, 2, 1).values("difference"), Reals(36, 0));
        const Page strided(samples_, 2, 2);
        VERIFY_CONTAINS(strided.note.answer, strided.size());
        const ResolvedAxis same = Page(samples_, 2, 3).rows("same");
        QVERIFY(same.before == 0 && same.after == 1 && same.output == 3);
        const Page numbers(samples_, 2, 4);
        COMPARE_TEXT(numbers.start("same", 3) + "; " + numbers.start("half", 3), "8, 10, 12; 1, 3, 5");
        QCOMPARE(numbers.values("difference"), Reals(9, 7));
        QCOMPARE(Page(samples_, 2, 5).values("difference"), Reals(9, 0));
        const ResolvedAxis odd = numbers.snapshot.windowOf(numbers.node("same"))->window.resolve(0, 7);
        QVERIFY(odd.before == 1 && odd.after == 1);
    }

    void lessonOnRounding()
    {
        for (size_t note = 1; note <= 4; ++note) {
            const Page page(samples_, 3, note);
            VERIFY_CONTAINS(page.note.answer, page.size());
        }
        QCOMPARE(Page(samples_, 3, 1).values("maxima").back(), 19);
        QCOMPARE(Page(samples_, 3, 2).values("maxima").back(), 25);
        QCOMPARE(std::ranges::count(Page(samples_, 3, 4).values("maxima"), -HUGE_VAL), 7);
    }

    void lessonOnMaxPooling()
    {
        const Page wrong(samples_, 4, 2);
        QCOMPARE(std::ranges::count_if(wrong.values("image"), [](double value) { return value >= 0; }), 1);
        COMPARE_TEXT(join(wrong.values("difference"), "", [](double value) { return value == 0 ? "." : "x"; }),
                     "...x...x...xxxxx");
        QCOMPARE(Page(samples_, 4, 4).values("difference"), Reals(16, 0));
        const auto merge = [](WorkState& state) {
            state.passes = {{{"merge-pads"}}};
            state.step.pass = "merge-pads";
        };
        QCOMPARE(Page(samples_, 4, 4, merge).snapshot.graph().nodeCount(), size_t{3});
        QCOMPARE(Page(samples_, 4, 3, merge).snapshot.graph().nodeCount(), size_t{4});
    }

    void lessonOnOrders()
    {
        const Page page(samples_, 5, 1);
        VERIFY_CONTAINS(page.note.text, page.start("image", 6));
        QCOMPARE(page.values("image")[(1 * 4 + 3) * 3 + 1], 213);
        VERIFY_CONTAINS(page.note.answer, shapeOf(page.snapshot.graph(), "planes"));
        VERIFY_CONTAINS(Page(samples_, 5, 2).note.text, page.start("planes", 6));
        VERIFY_CONTAINS(Page(samples_, 5, 3).note.answer, page.start("scrambled", 3));
        QCOMPARE(page.tensor("scrambled").dims(), page.tensor("image").dims());
        COMPARE_TEXT(page.start("features", 2), "100, 101");
        COMPARE_TEXT(shapeLabelOf(page.snapshot, page.node("flatten").output()).toString(), "N 1, CHW 24");
    }

    void lessonOnColumns()
    {
        const Page trained(samples_, 6, 1);
        QVERIFY(trained.values("classes").at(2) > 0.99);
        const Reals edges = trained.values("edges_relu");
        const auto brightest = [&](size_t channel) {
            const auto plane = std::span(edges).subspan(channel * 196, 196);
            return std::div(static_cast<int>(std::ranges::max_element(plane) - plane.begin()), 14);
        };
        // The triangle's tip is at column 6.5 of the output, and its base at row 12.
        QVERIFY(brightest(0).rem > 7 && brightest(0).quot < 11);
        QVERIFY(brightest(3).quot >= 11);
        const Reals filters = trained.snapshot.weight(trained.node("edges").input(1))->reals();
        for (size_t column = 0; column < 3; ++column)
            QVERIFY(filters[27 + column] > 0 && filters[33 + column] < 0);

        const Page columns(samples_, 6, 4);
        QCOMPARE(columns.trace.valueOf(columns.node("edges/im2col").output()).dims(), (Dims{1, 9, 196}));
        QCOMPARE(columns.snapshot.weight(columns.node("edges").input(1))->dims(), (Dims{4, 9}));
        for (const Page* page : {&trained, &columns})
            QVERIFY(page->snapshot.costOf(page->node("edges")).multiplyAdds == Extent(7056));
        const Page code(samples_, 6, 6);
        QVERIFY(textOf(code.snapshot.graph()).find("conv(") == std::string::npos);
        COMPARE_TEXT(differences(runInNode(code.snapshot.graph(), {{"image", code.tensor("image")}}).front(),
                                 trained.tensor("classes")),
                     "");
    }

    void lessonOnAttention()
    {
        const Page page(samples_, 7, 1);
        COMPARE_TEXT(join(split("split q scores mixed result", ' '), " ",
                          [&](const std::string& name) { return shapeOf(page.snapshot.graph(), name); }),
                     "1×3×2×4 1×2×3×4 1×2×3×5 1×2×3×4 1×3×8");
        QCOMPARE(page.values("split"), page.values("queries"));
        COMPARE_TEXT(page.start("scores", 5), "-2, 2, 0, -2, -1");
        VERIFY_CONTAINS(Page(samples_, 7, 4).note.answer, fmt::format("{:.3f} to", page.values("weights")[1]));
        COMPARE_TEXT(fmt::format("{:.3f} {:.2f}", page.values("weights")[1], page.values("result")[4]), "0.537 41.79");
    }

    void lessonOnQuantization()
    {
        const auto rounded = [&](size_t note, const char* name) {
            return join(Page(samples_, 8, note).values(name), " ",
                        [](double value) { return fmt::format("{:.3g}", value); });
        };
        COMPARE_TEXT(rounded(1, "stored"), "-50 -20 0 0 13 33 110 127");
        COMPARE_TEXT(rounded(2, "restored"), "-0.5 -0.2 0 0 0.13 0.33 1.1 1.27");
        QVERIFY(rounded(3, "error").ends_with(" -0.73"));
        COMPARE_TEXT(rounded(4, "restored"), "-0.5 -0.2 0 0 0.12 0.34 1.1 2");
        COMPARE_TEXT(rounded(5, "stored"), "-128 -98 -78 -78 -65 -45 32 122");
        COMPARE_TEXT(rounded(6, "coarse"), "127 -80 50 31 1 0 0 0");
        COMPARE_TEXT(rounded(7, "fine"), "127 -80 50 31 127 -40 30 -12");
    }
};

QTEST_GUILESS_MAIN(LessonsTest)
#include "lessons_test.moc"
