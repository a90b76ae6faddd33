#include "core/compare/diagnosis/heat_map.h"
#include "core/compare/matching/agreement.h"
#include "core/compare/matching/execution.h"
#include "core/ops/kernels/strided.h"
#include "tests/support/fixtures.h"

using namespace axiscope;
using namespace axiscope::compare;
using namespace axiscope::testing;

/// How a comparison gets its tensors, and measures one against another.
class ComparedValuesTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void findsAnyArrangement()
    {
        const Tensor image = randomTensor(ElementType::Float32, {1, 4, 4, 4}, 1);
        const Tensor last = kernels::permute(image, {0, 2, 3, 1});
        for (const auto& [from, to] :
             {std::pair(image, last), {image, last.reshaped({1, 64})}, {last.reshaped({64}), image}})
            QVERIFY(findAgreement(from, to, 1, 0).value().alignment.apply(from) == to);
        QVERIFY(!findAgreement(image, kernels::take(image, 1, {1, 0, 2, 3}), 1, 1e-3));
    }

    void masksDontHideErrors()
    {
        const auto scores = [](float first) { return Tensor::of<float>({4}, {first, -1e9F, 0.5F, -INFINITY}); };
        QCOMPARE(relativeError(scores(1), scores(1)), 0.0);
        QVERIFY(relativeError(scores(1), scores(1.1F)) > 0.05);
        QVERIFY(std::isinf(relativeError(scores(1), scores(NAN))));
    }

    void theHeatMapShowsANaNOnOneSideOnly()
    {
        const ErrorMap map = heatMapOf(Tensor::of<float>({5}, {1, NAN, NAN, INFINITY, 2}),
                                       Tensor::of<float>({5}, {3, NAN, 0, INFINITY, NAN}), {});
        QCOMPARE(map.cells, (std::vector<float>{2, 0, INFINITY, 0, INFINITY}));
    }

    void computesAgainWhatItCantKeep()
    {
        std::string text = "input v0: f32[8]\n";
        for (int i = 1; i <= 60; ++i)
            text += fmt::format("v{} = sin(v{})\n", i, i - 1);
        const Graph graph = graphOf(text + "output y = add(v60, v1)\n");
        const Values inputs = completeInputs(graph, {});
        Execution execution(graph, Execution::supplying(inputs), {}, {}, 0);
        for (const char* name : {"y", "v2", "y"})
            QVERIFY(execution.valueOf(variableNamed(graph, name).id) ==
                    Interpreter(graph).run(inputs, {variableNamed(graph, name).id}).front());
    }
};

QTEST_GUILESS_MAIN(ComparedValuesTest)
#include "compared_values_test.moc"
