#include "core/edits/edit_text.h"
#include "tests/support/tensorflow_fixtures.h"

using namespace axiscope;
using namespace axiscope::testing;
using namespace axiscope::testing::tensorflow;

namespace {

Opened edited(const Opened& analysis, const std::string& node, const std::string& attribute, const std::string& value)
{
    return withEdits(analysis, {parseEdit(analysis->source, {findNode(analysis->source, node), attribute, value})},
                     toolbox().dialects);
}

} // namespace

class TensorFlowSavingTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

private Q_SLOTS:
    void editsSurviveSaving_data()
    {
        QTest::addColumn<QStringList>("edit");
        QTest::addColumn<QString>("spelling");
        const auto row = [](const QStringList& edit, const char* spelling) {
            QTest::newRow(qPrintable(edit.join(" "))) << edit << spelling;
        };
        row({"windows.pb", "conv-same-2/Conv2D", "padding", "1:0,2:2"}, "EXPLICIT");
        row({"windows.pb", "conv-same-2/Conv2D", "padding", "same-lower"}, "EXPLICIT");
        row({"windows.pb", "conv-explicit-1/Conv2D", "padding", "0:0,0:0"}, "VALID");
        row({"windows.pb", "conv-same-2/Conv2D", "strides", "1,1,3,1"}, "SAME");
        row({"windows.pb", "maxpool-same-2/MaxPool2d", "padding", "1:0,1:0"}, "EXPLICIT");
        row({"windows.pb", "avgpool-valid-1/AvgPool2D", "padding", "1:1,0:1"}, "SAME");
        row({"windows.pb", "maxpool3d-same-1/MaxPool3D", "padding", "1:0,0:2,1:1"}, "VALID");
        row({"windows.pb", "conv3d-same-1/Conv3D", "padding", "same-lower"}, "VALID");
        row({"windows.pb", "patches-valid-2/ExtractImagePatches", "padding", "2:1,0:3"}, "VALID");
        row({"module", "block_2/conv", "padding", "2:0,0:1"}, "EXPLICIT");
        row({"calls.pb", "block_2/conv", "padding", "2:0,0:1"}, "EXPLICIT");
    }

    void editsSurviveSaving()
    {
        QFETCH(QStringList, edit);
        QFETCH(QString, spelling);
        const std::string name = edit[1].toStdString();
        const Opened original = openGraph(dataPath(edit[0].toStdString()));
        const Opened changed = edited(original, name, edit[2].toStdString(), edit[3].toStdString());
        const Opened saved = savedAgain(changed, scratch_ / "saved.pb");
        QVERIFY(!differences(runGraph(changed->canonical), runGraph(original->canonical)).empty());
        COMPARE_TEXT(differences(runGraph(saved->canonical), runGraph(changed->canonical)), "");
        const Attributes attributes = attributesOf(saved->source.node(findNode(saved->source, name)).op);
        COMPARE_TEXT(attributeOr(attributes, "padding", std::string()), spelling.toStdString());
        QVERIFY(findingsOf(saved).find("declared-shape") == std::string::npos);
    }

    void anEditThatTensorFlowLacksIsRefused()
    {
        const Opened analysis = openText(smallNetwork());
        VERIFY_CONTAINS(messageOf([&] { edited(analysis, "mean", "explicit_paddings", "0,0,1,0,1,0,0,0"); }),
                        "only as SAME or VALID");
        VERIFY_CONTAINS(messageOf([&] { edited(analysis, "max", "explicit_paddings", "0,0,2,0,0,0,0,0"); }),
                        "narrower than its window");
        VERIFY_CONTAINS(messageOf([&] { edited(analysis, "conv", "step", "2"); }), "the attribute \"step\"");
    }
};

QTEST_GUILESS_MAIN(TensorFlowSavingTest)
#include "tensorflow_saving_test.moc"
