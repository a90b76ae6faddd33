// The tables of layers and operators, and what the inspector says of layers and blocks.
#include "app/panels/cost_counter.h"
#include "core/edits/references.h"
#include "tests/support/onnx_fixtures.h"
#include "tests/support/window_driver.h"
#include "views/panels/cost_table.h"
#include "views/report_table.h"

#include <QTableView>

using namespace axiscope;
using namespace axiscope::testing;

class LayerTableTest : public QObject, WindowDriver {
    Q_OBJECT

    void open(const char* onnx) { openByKeys(writeModel(scratch_, onnxModel(onnx))); }
    /// Two convolutions of one weight with 4 values, and a third with 2.
    void openSharingModel()
    {
        open(
            R"(g (float[batch, 2, 5, 5] x) => (float[] third)
            <float[2, 2, 1, 1] w = {1, 2, 3, 4}, float[1, 2, 1, 1] v = {1, 2}> {
            first = Conv (x, w)  act = Relu (first)  second = Conv <strides = [2, 2]> (act, w)
            third = Conv (second, v) })");
    }
    void showTable(const QString& id) const
    {
        showPanel(id);
        settle();
    }
    ReportTable& table() const { return find<CostTable>()->table(); }
    std::string column(const QString& title) const
    {
        const TableContent& content = table().content();
        const auto place = std::ranges::find(content.columns, title, &TableContent::Column::title);
        QStringList texts;
        for (const size_t row : table().shownRows())
            texts << content.cellAt(row, static_cast<size_t>(place - content.columns.begin())).text;
        return texts.join(" | ").toStdString();
    }
    std::string detail(const char* key) const
    {
        const QTreeWidgetItem* row = inspectorRow(key);
        return row == nullptr ? "no such row" : row->text(1).toStdString();
    }
    std::string selectedNode() const
    {
        const Node* node = scene().snapshot.graph().find(window_->tab().canvas().selection().node);
        return node == nullptr ? "" : node->name;
    }

private Q_SLOTS:
    void init()
    {
        level_ = Level::Layers;
        openWindow();
    }
    void cleanup() { closeWindow(); }

    void layersAddUpAtStatedSizes()
    {
        openSharingModel();
        press("show-layers");
        COMPARE_TEXT(column("Name"), "first | second | third");
        COMPARE_TEXT(column("Output"), "C 2, H 5, W 5 | C 2, H 3, W 3 | C 1, H 3, W 3");
        COMPARE_TEXT(column("Parameters"), "4 | 0 | 2");
        COMPARE_TEXT(column("Work"), "100 | 36 | 18"); // 2 for each value of the result
        COMPARE_TEXT(column("Memory"), "400 B | 72 B | 36 B");
        COMPARE_TEXT(column("Share"), "64.9 % | 23.4 % | 11.7 %");
        COMPARE_TEXT(labelText("costTotals"),
                     "3 layers  ·  6 parameters  ·  154 multiply-adds  ·  counted at batch = 1");
        COMPARE_TEXT(detail("Conv 1×1"), "Conv 1×1\t6\t154");

        showTable("operators");
        table().saveCsv(scratch_ / "operators.csv");
        settle();
        const QStringList lines = qt(InputFile(scratch_ / "operators.csv").readAll()).split('\n');
        QCOMPARE(lines.mid(1), (QStringList{R"("Conv",3,6,154,308,100)", R"("Relu",1,0,0,200,0)", ""}));
    }

    void rowsAndCardsSelectEachOther()
    {
        openSharingModel();
        press("show-layers");
        auto* rows = partOf<QTableView>(table());
        click(rows->viewport(), rows->visualRect(rows->model()->index(2, 1)).center());
        COMPARE_TEXT(selectedNode(), "third");
        select("first");
        QCOMPARE(table().currentRow(), 0U);
    }

    void unknownWorkIsNotZero()
    {
        open(R"(g (float[1, 2, 5, 5] x) => (float[] y) <float[1, 2, 1, 1] v = {1, 2}> {
            a = Conv (x, v)  y = Mystery (a) })");
        press("show-layers");
        COMPARE_TEXT(column("Work"), "50 | unknown");
        VERIFY_CONTAINS(labelText("costTotals"), "some of the work is unknown");
    }

    void aBodyCountsOnce()
    {
        open(R"(g (bool flag, float[1, 2, 5, 5] x) => (float[] y) <float[1, 2, 1, 1] v = {1, 2}> {
            y = If (flag) <then_branch = t () => (float[] a) { a = Conv (x, v) },
                           else_branch = e () => (float[] b) { b = Conv (x, v) }> })");
        press("show-layers");
        VERIFY_CONTAINS(labelText("costTotals"), "2 parameters  ·  100 multiply-adds");
        COMPARE_TEXT(column("Parameters"), "0 | 2 | 0"); // The If, and a convolution in each branch
    }

    void nothingIsCountedOutOfSight()
    {
        openSharingModel();
        panels().showOnly({"graph"});
        window_->document().edit({findNode(window_->document().analysis().source, "second"), "strides", "1,1"});
        settle();
        QVERIFY(inTab<CostCounter>()->report() == nullptr);
        showTable("layers");
        COMPARE_TEXT(column("Work"), "100 | 100 | 50");
    }

    void aLayerLinksToItsNodes()
    {
        openSharingModel();
        select("first");
        showPanel("attributes");
        COMPARE_TEXT(detail("Activations"), "400 B");
        click(find<Inspector>()->viewport(), find<Inspector>()->visualItemRect(inspectorRow("Relu")).center());
        settle();
        COMPARE_TEXT(selectedNode(), "act");
    }

    void attentionShowsItsOperands()
    {
        open(R"(g (float[1, 4, 5, 8] q, float[1, 4, 7, 8] k, float[1, 4, 7, 8] v) => (float[] y) {
            t = Transpose <perm = [0, 1, 3, 2]> (k)  s = MatMul (q, t)  p = Softmax (s)  y = MatMul (p, v) })");
        select("y");
        const auto extentsOf = [&](const char* key) { return qt(detail(key)).remove(QRegularExpression("[^0-9,]")); };
        QCOMPARE(extentsOf("Queries"), "1,4,5,8");
        QCOMPARE(extentsOf("Keys and values"), "1,4,7,8");
        QCOMPARE(extentsOf("Scores"), "1,4,5,7");
    }

    void aBlockListsItsLayersAndOpens()
    {
        open(R"(g (float[1, 1, 6, 6] x) => (float[] y) <float[1, 1, 1, 3] w = {1, 2, 3}> {
            a = Conv <pads = [0, 0, 0, 2]> (x, w)  b = Relu (a)  c = Conv <pads = [0, 1, 0, 1]> (b, w)
            d = Add (c, x)  y = MaxPool <kernel_shape = [2, 2]> (d) })");
        press("collapseAllInGraph");
        const auto block = scene().cardOf(findNode(scene().snapshot.graph(), "a"));
        window_->tab().canvas().goToCard(block.value());
        settle();
        COMPARE_TEXT(detail("In"), "N 1, C 1, H 6, W 6");
        COMPARE_TEXT(detail("Conv 1×3 · ReLU"), "Conv 1×3 · ReLU\t1×3  stride 1  pad  H (0, 0)  W (0, 2)\t108");
        const size_t closed = scene().diagram.cards.size();
        click(find<QPushButton>("openBlock"));
        settle();
        QVERIFY(scene().diagram.cards.size() > closed);
    }

    void aLessonsHiddenShapesAreNotCounted()
    {
        scratch_.write("m.axir", "input x: f32[N=1, C=1, H=75, W=75]\n"
                                 "output y: f32[1, 1, 37, 37] = max_pool(x, size=[3, 3], stride=[2, 2]) @ pool");
        openByKeys(scratch_.write("m.axiscope", R"({"axiscope": 1, "model": {"path": "m.axir"},
                                                    "notes": [{"node": "pool", "hide": true}]})"));
        showTable("attributes");
        showTable("layers");
        QVERIFY(!panels().inFront().contains("layers"));
        QVERIFY(inTab<CostCounter>()->report() == nullptr);
    }
};

QTEST_MAIN(LayerTableTest)
#include "layer_table_test.moc"
