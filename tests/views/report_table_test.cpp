#include "tests/support/window_driver.h"
#include "views/report_table.h"

#include <QClipboard>
#include <QHeaderView>
#include <QSignalSpy>
#include <QTableView>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

TableContent layersOf(const std::vector<std::pair<QString, std::optional<double>>>& rows)
{
    const auto cellAt = [rows](size_t row, size_t column) {
        const auto& [name, size] = rows[row];
        return column == 0 ? TableContent::Cell{name} : TableContent::Cell{size ? "some" : "", size};
    };
    return {{{"Layer"}, {.title = "Size", .isNumeric = true, .unit = "bytes", .firstOrder = Qt::DescendingOrder}},
            rows.size(),
            cellAt};
}

void clickTitle(const ReportTable& table, int column)
{
    QHeaderView* titles = partOf<QTableView>(table)->horizontalHeader();
    QTest::mouseClick(titles->viewport(), Qt::LeftButton, {},
                      {titles->sectionViewportPosition(column) + titles->sectionSize(column) / 2, 8});
}

} // namespace

class ReportTableTest : public QObject {
    Q_OBJECT

private Q_SLOTS:
    void aClickOnATitleSortsAndKeepsTheCurrentRow()
    {
        ReportTable table("Layers");
        table.setContent(layersOf({{"b", 9}, {"none", std::nullopt}, {"C", 1000}, {"a", 20}}));
        table.show();
        const QSignalSpy choices(&table, &ReportTable::rowChosen);
        table.setCurrentRow(3);
        clickTitle(table, 1);
        QCOMPARE(table.shownRows(), (std::vector<size_t>{2, 3, 0, 1}));
        clickTitle(table, 1);
        QCOMPARE(table.shownRows(), (std::vector<size_t>{0, 3, 2, 1}));
        clickTitle(table, 0);
        QCOMPARE(table.shownRows(), (std::vector<size_t>{3, 0, 2, 1}));
        QCOMPARE(table.currentRow(), std::optional<size_t>(3));
        QVERIFY(choices.isEmpty());
        QTest::keyClick(partOf<QTableView>(table), Qt::Key_Down);
        QCOMPARE(choices.at(0).at(0).toInt(), 0);

        table.setContent(layersOf({{"z", 1}, {"y", 2}}));
        QCOMPARE(table.shownRows(), (std::vector<size_t>{1, 0}));
    }

    void namesStayTextInExports()
    {
        ReportTable table("Layers");
        table.setContent(layersOf({{"=SUM(A1)", -1.5}, {" @cmd", 1234567890123}, {"a,\"b\"\tc", std::nullopt}}));
        const Scratch scratch;
        const QSignalSpy written(&table, &ReportTable::noticed);
        table.saveCsv(scratch / "layers.csv");
        QTRY_COMPARE(written.size(), 1);
        COMPARE_TEXT(InputFile(scratch / "layers.csv").readAll(),
                     "\"Layer\",\"Size (bytes)\"\n\"'=SUM(A1)\",-1.5\n\"' @cmd\",1234567890123\n\"a,\"\"b\"\"\tc\",\n");
        QTest::keyClick(partOf<QTableView>(table), Qt::Key_C, Qt::ControlModifier);
        QTRY_COMPARE(QApplication::clipboard()->text(),
                     "Layer\tSize (bytes)\n'=SUM(A1)\t-1.5\n' @cmd\t1234567890123\n\"a,\"\"b\"\"\tc\"\t\n");
    }

    void onlyWhatIsSeenIsAskedFor()
    {
        constexpr size_t rows = 100'000;
        size_t asked = 0;
        ReportTable table("Layers");
        table.setContent({{{"Layer"}}, rows, [&asked](size_t row, size_t) {
                              ++asked;
                              return TableContent::Cell{QString::number(row), -static_cast<double>(row)};
                          }});
        table.grab();
        QVERIFY(asked > 0 && asked < 1000);
        table.sortBy(0);
        QCOMPARE(table.shownRows().front(), rows - 1);
    }
};

QTEST_MAIN(ReportTableTest)
#include "report_table_test.moc"
