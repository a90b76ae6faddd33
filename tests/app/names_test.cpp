// Names from a model or a workspace must be shown as they are, whatever Qt, XML, HTML or DOT could read into them.

#include "app/comparison/comparison_document.h"
#include "app/comparison/comparison_tab.h"
#include "core/workspace/workspace.h"
#include "tests/support/on_page.h"
#include "tests/support/onnx_fixtures.h"
#include "tests/support/window_driver.h"
#include "views/welcome_page.h"

#include <QAbstractItemView>
#include <QComboBox>
#include <QHelpEvent>
#include <QMenu>
#include <QProcess>
#include <QTextDocument>
#include <QToolTip>
#include <QWindow>
#include <QXmlStreamReader>

using namespace axiscope;
using namespace axiscope::testing;

namespace {

/// Every name has these letters, and wherever they are shown, this must follow. The rest of it messages may escape.
const QString letters = "zq";
const QString markup = "<b>&amp;%1";
const QString rest = "</b>\"'\\\n\t*/ --> ]]> <script>";

/// The markup comes twice, since some views show only the end of a name.
std::string nasty(const std::string& word)
{
    return (letters + markup + rest + qt(word) + letters + markup).toStdString();
}

/// A padded convolution, a pooling, a branch, and beside them an unknown operator.
onnx::ModelProto nastyModel(const std::string& pads)
{
    onnx::ModelProto model = onnxModel(
        "g (float[n, 1, 4, 4] x, bool c) => (float[n, 1, 1, 1] y, float[n] u) <float[1, 1, 2, 2] w = {1, -2, 3, 4}> {"
        "  a = Conv <pads = [" +
        pads +
        "], strides = [1, 1]> (x, w)  b = Identity (a)  r = Relu (b)"
        "  p = AveragePool <kernel_shape = [3, 3], strides = [2, 2]> (r)"
        "  y = If (c) <then_branch = t () => (float[n, 1, 1, 1] k) { k = Neg (p) },"
        "              else_branch = e () => (float[n, 1, 1, 1] l) { l = Abs (p) }>"
        "  u = Strange <mode = \"m\"> (x) }");
    const std::function<void(onnx::GraphProto&)> rename = [&](onnx::GraphProto& graph) {
        graph.set_name(nasty(graph.name()));
        for (auto* values : {graph.mutable_input(), graph.mutable_output()}) {
            for (onnx::ValueInfoProto& value : *values) {
                value.set_name(nasty(value.name()));
                if (value.type().tensor_type().shape().dim_size() > 0)
                    value.mutable_type()->mutable_tensor_type()->mutable_shape()->mutable_dim(0)->set_dim_param(
                        nasty("n"));
            }
        }
        for (onnx::TensorProto& weight : *graph.mutable_initializer())
            weight.set_name(nasty(weight.name()));
        for (onnx::NodeProto& node : *graph.mutable_node()) {
            // What is before a slash names a group.
            node.set_name(nasty("group") + "/" + nasty(node.output(0)));
            for (auto* names : {node.mutable_input(), node.mutable_output()})
                std::ranges::transform(*names, names->begin(), nasty);
            for (onnx::AttributeProto& attribute : *node.mutable_attribute()) {
                if (attribute.has_g())
                    rename(*attribute.mutable_g());
            }
        }
    };
    rename(*model.mutable_graph());
    onnx::NodeProto& strange = *model.mutable_graph()->mutable_node()->rbegin();
    strange.set_op_type(nasty("Op"));
    strange.set_domain(nasty("domain"));
    strange.mutable_attribute(0)->set_name(nasty("key"));
    strange.mutable_attribute(0)->set_s(nasty("value"));
    model.set_doc_string(nasty("description"));
    model.set_producer_name(nasty("producer"));
    return model;
}

QString rendered(const QString& text, Qt::TextFormat format = Qt::AutoText)
{
    if (format == Qt::PlainText || (format == Qt::AutoText && !Qt::mightBeRichText(text)))
        return text;
    QTextDocument document;
    document.setHtml(text);
    return document.toPlainText();
}

QString withoutMnemonics(QString text)
{
    return text.replace(QRegularExpression("&(.)"), "\\1");
}

/// Collects what the user gets to read.
class Reader {
public:
    void read(const QString& kind, const QString& text)
    {
        for (qsizetype at = text.indexOf(letters); at >= 0; at = text.indexOf(letters, at + 1)) {
            const QString shown = text.mid(at + letters.size(), markup.size());
            kinds.insert(kind);
            // A long name may be cut.
            if (shown != markup && !(shown.contains("…") && markup.startsWith(shown.section("…", 0, 0))))
                faults.insert(kind + ": " + text.mid(at, 60));
        }
    }

    void readWindows()
    {
        for (QWidget* widget : QApplication::allWidgets())
            readWidget(*widget);
    }

    QSet<QString> kinds;
    QSet<QString> faults;

private:
    void readCaption(const QString& kind, const QString& text)
    {
        read(kind, withoutMnemonics(text));
        if (text.contains(letters) && text.contains(QRegularExpression("[\n\t]")))
            faults.insert(kind + " is broken up: " + text);
    }

    void readWidget(const QWidget& widget)
    {
        // Generated code replaces what could end a comment, which code_test checks.
        if (widget.inherits("axiscope::CodeLines"))
            return;
        read("tooltip", rendered(widget.toolTip()));
        if (widget.isWindow() && widget.windowHandle() != nullptr)
            read("title", widget.windowHandle()->title());
        for (const QAction* action : widget.actions())
            readCaption("action", action->text());
        if (const auto* label = qobject_cast<const QLabel*>(&widget)) {
            const QString text = rendered(label->text(), label->textFormat());
            read(label->textFormat() == Qt::RichText ? "prose" : "label",
                 label->buddy() != nullptr ? withoutMnemonics(text) : text);
        } else if (const auto* button = qobject_cast<const QAbstractButton*>(&widget)) {
            readCaption("button", button->text());
        } else if (const auto* tabs = qobject_cast<const QTabBar*>(&widget)) {
            for (int i = 0; i < tabs->count(); ++i) {
                readCaption("tab", tabs->tabText(i));
                read("tooltip", rendered(tabs->tabToolTip(i)));
            }
        } else if (const auto* combo = qobject_cast<const QComboBox*>(&widget)) {
            readItems(*combo->model(), {});
        } else if (const auto* list = qobject_cast<const QAbstractItemView*>(&widget);
                   list != nullptr && list->model() != nullptr &&
                   qobject_cast<QFileDialog*>(list->window()) == nullptr) {
            readItems(*list->model(), {});
        }
    }

    void readItems(const QAbstractItemModel& model, const QModelIndex& parent)
    {
        for (int row = 0; row < model.rowCount(parent); ++row) {
            for (int column = 0; model.hasIndex(row, column, parent); ++column) {
                read("item", model.index(row, column, parent).data().toString());
                read("item's tooltip", rendered(model.index(row, column, parent).data(Qt::ToolTipRole).toString()));
            }
            if (!model.inherits("QAbstractListModel") && !model.inherits("QAbstractTableModel"))
                readItems(model, model.index(row, 0, parent));
        }
    }
};

QString complaintsOf(const Reader& reader, const QStringList& expectedKinds)
{
    QStringList complaints = reader.faults.values();
    for (const QString& kind : expectedKinds) {
        if (!reader.kinds.contains(kind))
            complaints << "No name was seen in any " + kind;
    }
    return complaints.join('\n');
}

/// What is wrong with the names in an XML text.
QString complaintsAboutXml(const QByteArray& text)
{
    Reader reader;
    QXmlStreamReader xml(text);
    while (!xml.atEnd()) {
        if (xml.readNext() == QXmlStreamReader::Characters)
            reader.read("text", xml.text().toString());
        if (xml.isStartElement() && (xml.name() == u"b" || xml.name() == u"script"))
            reader.faults.insert("A name has become an element.");
    }
    return xml.hasError() ? xml.errorString() : complaintsOf(reader, {"text"});
}

QByteArray bytesOf(const Path& path)
{
    return QByteArray::fromStdString(InputFile(path).readAll());
}

/// Chromium is the judge of what a page says, at each level and for each of its nodes.
QString complaintsAboutPage(const Path& path)
{
    const QString html = bytesOf(path);
    // The page's own are its data and its script.
    if (html.count("<script") != 2 || html.contains(letters + "<") || html.contains("-->"))
        return "A name has become markup.";
    QStringList steps{"click Blocks", "look", "click Layers", "look", "find " + letters + markup};
    for (int match = 0; match < 12; ++match)
        steps << "enter" << "look";
    Reader reader;
    for (const QJsonValue look : onPage(path, steps)) {
        reader.read("text", look["text"].toString());
        reader.read("card", look["panes"][0]["labels"].toString());
        reader.read("details", look["panes"][0]["details"].toString());
    }
    return complaintsOf(reader, {"text", "card", "details"});
}

} // namespace

#define VERIFY_NONE(...)                                                                                               \
    do {                                                                                                               \
        const QString complaints = (__VA_ARGS__);                                                                      \
        QVERIFY2(complaints.isEmpty(), qPrintable(complaints));                                                        \
    } while (false)

class NamesTest : public QObject, WindowDriver {
    Q_OBJECT

    Path a_;
    Path b_;

    void readEveryPanel(Reader& reader) const
    {
        for (const char* panel :
             {"outline", "steps", "notes", "window", "attributes", "values", "reference", "findings", "layers",
              "operators", "cells", "text", "change", "text-diff", "code", "memory"}) {
            showPanel(panel);
            reader.readWindows();
        }
    }

    void readDialog(Reader& reader, QAction* action) const
    {
        QVERIFY(action != nullptr && action->isEnabled());
        action->trigger();
        settle();
        reader.readWindows();
        for (QWidget* each : QApplication::topLevelWidgets()) {
            if (each->isVisible() && (each->inherits("QDialog") || each->inherits("QMenu")))
                each->close();
        }
        settle();
    }

    void goTo(const std::string& output) const
    {
        const Graph& source = window_->document().analysis().source;
        window_->tab().canvas().goToOrigin(variableNamed(source, nasty(output)).producer);
        settle();
    }

    static int runProgram(const QStringList& arguments) { return QProcess::execute(PROGRAM, arguments); }

private Q_SLOTS:
    void initTestCase()
    {
        const std::string stem = (letters + markup).toStdString() + "[*]\n";
        a_ = scratch_.write(stem + "a.onnx", nastyModel("0, 0, 1, 1").SerializeAsString());
        b_ = scratch_.write(stem + "b.onnx", nastyModel("1, 1, 0, 0").SerializeAsString());
    }
    void init() { openWindow(); }
    void cleanup() { closeWindow(); }

    void theReaderNoticesMarkup()
    {
        const QLabel label(qt(nasty("x")));
        const QPushButton button(qt(nasty("x")));
        Reader reader;
        reader.readWindows();
        const std::string complaints = complaintsOf(reader, {}).toStdString();
        VERIFY_CONTAINS(complaints.c_str(), "label: ");
        VERIFY_CONTAINS(complaints.c_str(), "button: ");
    }

    void inTheWindow()
    {
        Reader reader;
        window_->open(a_);
        settle();
        VERIFY_CONTAINS(window_->windowHandle()->title().toStdString(), "%1[*]");
        readEveryPanel(reader);
        for (const char* output : {"u", "y", "k", "p", "a"}) {
            goTo(output);
            readEveryPanel(reader);
            QHelpEvent hover(QEvent::ToolTip,
                             view()->toWidget(scene().frames[view()->selected().value()].center()).toPoint(), {});
            QApplication::sendEvent(view(), &hover);
            reader.read("card's tooltip", rendered(QToolTip::text()));
            readDialog(reader, command("neighbours"));
        }
        for (const char* dialog : {"changeAttribute", "rename", "outputSize", "reshapeInput", "replaceConstant",
                                   "extract", "runWith", "inputShapes", "readingOptions", "addNote", "compareWith"})
            readDialog(reader, command(dialog));
        press("close"); // The comparison that the last one has opened.
        find<QLineEdit>("search")->setText(letters);
        window_->document().edit({NodeId{1}, "padding", "2:2,2:2"});
        window_->document().edit({NodeId{1}, "stride", "impossible"});
        settle();
        reader.read("banner", qt(banner()));
        for (const char* action : {"run", "finishPass", "toResult", "back"}) {
            command(action)->trigger();
            settle();
            readEveryPanel(reader);
        }
        readDialog(reader, command("close"));
        VERIFY_NONE(complaintsOf(reader, {"label", "action", "tab", "title", "tooltip", "item", "item's tooltip",
                                          "card's tooltip", "banner"}));
    }

    void inBreadcrumbsAndRecentFiles()
    {
        // A group with a name that is short enough not to be cut.
        onnx::ModelProto model = nastyModel("0, 0, 1, 1");
        for (const int node : {0, 1, 2, 3})
            model.mutable_graph()->mutable_node(node)->set_name((letters + markup + "/").toStdString() + "abrp"[node]);
        window_->open(scratch_.write("grouped.onnx", model.SerializeAsString()));
        settle();
        goTo("a");
        Reader crumbs;
        crumbs.readWindows();
        VERIFY_NONE(complaintsOf(crumbs, {"button"}));

        closeWindow();
        const WelcomePage page(toolbox().formats, {qt(nasty("recent"))});
        Reader recent;
        recent.readWindows();
        VERIFY_NONE(complaintsOf(recent, {"button", "tooltip"}));
    }

    void inAWorkspace()
    {
        const std::string axis = quote(nasty("axis"));
        const std::string node = nasty("node");
        writeWorkspace(
            {.title = nasty("title"),
             .text = fmt::format("input x: f32[{}=2, C=2, H=4, W=4] output y = max_pool(x, size=[2, 2]) @ {}", axis,
                                 quote(node)),
             .notes = {{nasty("heading"), nasty("text"), node, nasty("answer")}}},
            scratch_ / "names.axiscope");
        window_->open(scratch_ / "names.axiscope");
        settle();
        QTRY_VERIFY(window_->tab().isDrawn());
        Reader reader;
        for (const char* action : {"nextNote", "run"}) {
            command(action)->trigger();
            settle();
            readEveryPanel(reader);
        }
        readDialog(reader, command("editNote"));
        VERIFY_NONE(complaintsOf(reader, {"prose", "label", "item", "tab", "title"}));
    }

    void inAComparison()
    {
        const ComparisonTab& tab = window_->openComparison({a_}, {b_});
        settle();
        QVERIFY(tab.document().hasVerdict() && !tab.document().comparison()->differences.empty());
        Reader reader;
        for (const auto& [panel, dialog] : {std::pair("cause", "inputs"), {"attribute-pairs", "options"}}) {
            showPanel(panel);
            readDialog(reader, command(dialog));
        }
        VERIFY_NONE(complaintsOf(reader, {"label", "item", "title"}));
    }

    void inSvg()
    {
        QCOMPARE(runProgram({"render", fromPath(a_), "-o", fromPath(scratch_ / "graph.svg")}), 0);
        VERIFY_NONE(complaintsAboutXml(bytesOf(scratch_ / "graph.svg")));

        window_->open(a_);
        settle();
        goTo("p");
        command("exportWindowSvg")->trigger();
        settle();
        answerFileDialog(scratch_ / "window.svg");
        QTRY_VERIFY2(std::filesystem::exists(scratch_ / "window.svg"), banner().c_str());
        VERIFY_NONE(complaintsAboutXml(bytesOf(scratch_ / "window.svg")));
    }

    /// Graphviz is the judge of what DOT says.
    void inDot()
    {
        QCOMPARE(runProgram({"render", fromPath(a_), "-o", fromPath(scratch_ / "graph.dot")}), 0);
        if (QStandardPaths::findExecutable("dot").isEmpty())
            QSKIP("Graphviz's dot is not installed.");
        QCOMPARE(QProcess::execute("dot", {"-Tsvg", "-O", fromPath(scratch_ / "graph.dot")}), 0);
        VERIFY_NONE(complaintsAboutXml(bytesOf(scratch_ / "graph.dot.svg")));
    }

    void inTheReport()
    {
        QCOMPARE(runProgram({"diff", fromPath(a_), fromPath(b_), "--structure", "--report",
                             fromPath(scratch_ / "report.html")}),
                 1);
        VERIFY_NONE(complaintsAboutPage(scratch_ / "report.html"));
    }

    void inTheWebPage()
    {
        QCOMPARE(runProgram({"render", fromPath(a_), "-o", fromPath(scratch_ / "page.html")}), 0);
        VERIFY_NONE(complaintsAboutPage(scratch_ / "page.html"));
    }
};

QTEST_MAIN(NamesTest)
#include "names_test.moc"
