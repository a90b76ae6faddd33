#include "views/teaching/playground_panel.h"

#include "core/support/text.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"
#include "views/work/job.h"
#include "views/workbench/fields.h"

#include <QComboBox>
#include <QGridLayout>
#include <QLabel>
#include <QPlainTextEdit>
#include <QRegularExpression>
#include <QSpinBox>
#include <QSyntaxHighlighter>
#include <QTimer>

namespace axiscope {
namespace {

constexpr int formColumns = 4;
constexpr int pauseMilliseconds = 200;

/// Colours operators and axes as the graph does.
class IrHighlighter : public QSyntaxHighlighter {
public:
    explicit IrHighlighter(QPlainTextEdit* editor) : QSyntaxHighlighter(editor->document()), editor_(editor)
    {
        editor->installEventFilter(this);
    }

protected:
    bool eventFilter(QObject* /*watched*/, QEvent* event) override
    {
        if (event->type() == QEvent::PaletteChange)
            QMetaObject::invokeMethod(this, &QSyntaxHighlighter::rehighlight, Qt::QueuedConnection);
        return false;
    }

    void highlightBlock(const QString& text) override
    {
        static const QRegularExpression parts(
            R"((#.*|\b(?:axir|input|const|output|body)\b)|\b([A-Z]{1,2})(?==)|\b(\w+)(?=\()|"[^"]*")");
        const Theme theme = Theme::of(editor_);
        for (const QRegularExpressionMatch& match : parts.globalMatch(text)) {
            QTextCharFormat look;
            if (match.hasCaptured(1))
                look.setForeground(theme.muted);
            if (match.hasCaptured(2))
                look.setForeground(theme.axisColour(match.captured().toStdString()));
            if (match.hasCaptured(2) || match.hasCaptured(3))
                look.setFontWeight(QFont::Bold);
            setFormat(static_cast<int>(match.capturedStart()), static_cast<int>(match.capturedLength()), look);
        }
    }

private:
    QPlainTextEdit* editor_;
};

/// The word at a fault, or the last one of the text for a fault at its end.
QTextCursor wordAt(const QTextDocument& document, const TextFault& fault)
{
    QTextBlock line = document.findBlockByNumber(static_cast<int>(fault.line) - 1);
    qsizetype start = QString::fromUtf8(line.text().toUtf8().left(static_cast<qsizetype>(fault.column) - 1)).size();
    if (start >= line.text().size()) {
        for (line = document.lastBlock(); line.text().trimmed().isEmpty() && line.previous().isValid();)
            line = line.previous();
        start = std::max<qsizetype>(line.text().lastIndexOf(QRegularExpression(R"(\S)")), 0);
    }
    const qsizetype length = QRegularExpression(R"(\w+|.)").match(line.text(), start).capturedLength();
    QTextCursor word(line);
    word.setPosition(line.position() + static_cast<int>(start));
    word.setPosition(line.position() + static_cast<int>(start + length), QTextCursor::KeepAnchor);
    return word;
}

} // namespace

PlaygroundPanel::PlaygroundPanel(Dialects dialects, QWidget* parent)
    : QWidget(parent),
      dialects_(std::move(dialects)),
      form_(new QWidget),
      kinds_(new QComboBox),
      orders_(new QComboBox),
      editor_(new QPlainTextEdit),
      faults_(plainLabel({}, "problem")),
      pause_(new QTimer(this)),
      checking_(new Job(tr("Reading the text"), this))
{
    kinds_->setPlaceholderText(tr("Your own graph"));
    kinds_->setObjectName("experimentKind");
    kinds_->setAccessibleName(tr("Operator"));
    for (const Experiment::Kind& kind : Experiment::kinds())
        kinds_->addItem(qt(kind.title));

    orders_->setObjectName("experimentOrder");
    orders_->setAccessibleName(tr("Order"));
    orders_->addItems({"NCHW", "NHWC"});
    auto* grid = new QGridLayout(form_);
    grid->setContentsMargins(12, 12, 12, 4);
    grid->addWidget(kinds_, 0, 0, 1, formColumns - 1);
    grid->addWidget(orders_, 0, formColumns - 1);
    addNumber("height", tr("Height"), &Experiment::height, 1, 512);
    addNumber("width", tr("Width"), &Experiment::width, 1, 512);
    addNumber("channels", tr("Channels"), &Experiment::channels, 1, 512);
    addNumber("filters", tr("Filters"), &Experiment::filters, 1, 512);
    addNumber("kernel", tr("Kernel"), &Experiment::kernel, 1, 32);
    addNumber("stride", tr("Stride"), &Experiment::stride, 1, 32);
    addNumber("dilation", tr("Dilation"), &Experiment::dilation, 1, 32);
    addNumber("padding", tr("Padding"), &Experiment::padding, 0, 32);

    editor_->setObjectName("playgroundText");
    editor_->setAccessibleName(tr("Textual IR"));
    editor_->setFont(Theme::codeFont(13));
    editor_->setTabChangesFocus(true);
    editor_->setProperty("role", "editor");
    new IrHighlighter(editor_);
    faults_->setObjectName("playgroundFaults");
    faults_->hide();
    auto* writing = new QVBoxLayout;
    writing->setContentsMargins(12, 4, 12, 12);
    writing->setSpacing(8);
    writing->addWidget(plainLabel(tr("Or change the text, and the graph follows."), "muted"));
    writing->addWidget(editor_, 1);
    writing->addWidget(faults_);
    auto* column = new QVBoxLayout(this);
    column->setContentsMargins({});
    column->addWidget(form_);
    column->addLayout(writing, 1);

    pause_->setSingleShot(true);
    pause_->setInterval(pauseMilliseconds);
    connect(pause_, &QTimer::timeout, this, [this] { check(true, true); });
    // Unlike textChanged, this is not sent for highlighting.
    connect(editor_->document(), &QTextDocument::contentsChange, pause_, qOverload<>(&QTimer::start));
    connect(kinds_, &QComboBox::activated, this, [this](int index) {
        experiment_.kind = static_cast<size_t>(index);
        write(experiment_.text());
    });
    connect(orders_, &QComboBox::activated, this, [this](int index) {
        experiment_.isChannelsLast = index == 1;
        write(experiment_.text());
    });
}

void PlaygroundPanel::addNumber(const char* name, const QString& label, int64_t Experiment::* field, int least,
                                int most)
{
    const auto place = static_cast<int>(numbers_.size());
    auto* box = new QSpinBox;
    box->setObjectName(name);
    box->setAccessibleName(label);
    box->setRange(least, most);
    box->setValue(static_cast<int>(experiment_.*field));
    auto* grid = static_cast<QGridLayout*>(form_->layout());
    grid->addWidget(plainLabel(label, "muted"), 1 + place / formColumns * 2, place % formColumns);
    grid->addWidget(box, 2 + place / formColumns * 2, place % formColumns);
    grid->setColumnStretch(place % formColumns, 1);
    connect(box, &QSpinBox::valueChanged, this, [this, field](int value) { write(readable_.with(field, value)); });
    numbers_.emplace_back(box, field);
}

void PlaygroundPanel::showForm(ExperimentText text)
{
    readable_ = std::move(text);
    experiment_.kind = readable_.kind().value_or(experiment_.kind);
    experiment_.isChannelsLast = readable_.isChannelsLast();
    kinds_->setCurrentIndex(readable_.kind() ? static_cast<int>(experiment_.kind) : -1);
    orders_->setCurrentIndex(experiment_.isChannelsLast ? 1 : 0);
    orders_->setEnabled(readable_.kind().has_value());
    for (const auto& [box, field] : numbers_) {
        const Dims values = readable_.valuesOf(field);
        const bool isSingle = !values.empty() && values == Dims(values.size(), values.front());
        const bool varies = readable_.has(field) && !isSingle;
        if (!values.empty())
            experiment_.*field = values.front();
        box->setEnabled(readable_.has(field));
        box->setToolTip(varies ? tr("The text has more than one number or a rule for this. A change here sets all.")
                               : "");
        if (const QString suffix = varies ? "…" : ""; box->suffix() != suffix)
            box->setSuffix(suffix);
        if (box->value() != experiment_.*field)
            showNumber(box, experiment_.*field, box->minimum(), box->maximum());
    }
}

void PlaygroundPanel::write(const std::string& text)
{
    showForm(ExperimentText(text));
    replaceText(text);
    check(true, false);
}

void PlaygroundPanel::showText(const std::string& text)
{
    replaceText(text);
    check(false, false);
}

void PlaygroundPanel::replaceText(const std::string& text)
{
    if (editor_->document()->isEmpty() && !editor_->document()->isUndoAvailable()) {
        editor_->setPlainText(qt(text));
    } else if (editor_->toPlainText() != qt(text)) {
        QTextCursor all(editor_->document());
        all.select(QTextCursor::Document);
        all.insertText(qt(text));
    }
    pause_->stop();
}

void PlaygroundPanel::check(bool announces, bool isTyped)
{
    const std::string text = editor_->toPlainText().toStdString();
    checking_->start(
        [text, dialects = dialects_](const Progress& progress) {
            const CheckedText checked = checkText(text, dialects, progress);
            return std::pair(checked, ExperimentText(checked.model ? text : ""));
        },
        [this, text, announces, isTyped](const std::pair<CheckedText, ExperimentText>& result) {
            const CheckedText& checked = result.first;
            isUnreadable_ = checked.model == nullptr;
            // The form would write over what is being typed.
            form_->setEnabled(!isUnreadable_);
            if (!isUnreadable_)
                showForm(result.second);
            showFaults(checked.faults);
            if (announces && checked.model)
                Q_EMIT modelChanged(checked.model, text, isTyped);
        });
}

void PlaygroundPanel::showFaults(const std::vector<TextFault>& faults)
{
    constexpr size_t mostMarked = 100;
    constexpr qsizetype mostListed = 3;
    const Theme theme = Theme::of(this);
    QTextCharFormat look;
    look.setUnderlineStyle(QTextCharFormat::WaveUnderline);
    look.setUnderlineColor(theme.error);
    look.setBackground(QColor(theme.error.red(), theme.error.green(), theme.error.blue(), 60));
    QList<QTextEdit::ExtraSelection> marks;
    QStringList messages;
    for (const TextFault& fault : std::span(faults).first(std::min(faults.size(), mostMarked))) {
        marks.push_back({wordAt(*editor_->document(), fault), look});
        messages
            << tr("Line %1: %2").arg(marks.back().cursor.blockNumber() + 1).arg(qt(printable(fault.message)).left(300));
    }
    editor_->setExtraSelections(marks);
    faults_->setText(messages.mid(0, mostListed).join('\n'));
    faults_->setVisible(!faults.empty());
}

} // namespace axiscope
