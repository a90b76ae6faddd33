#include "views/teaching/note_dialog.h"

#include "views/dialogs/dialogs.h"
#include "views/qt_text.h"
#include "views/theme.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QRegularExpression>

namespace axiscope {
namespace {

QPlainTextEdit* textField(const char* name, const std::string& text, const QString& hint)
{
    auto* field = new QPlainTextEdit(qt(text));
    field->setObjectName(name);
    field->setPlaceholderText(hint);
    field->setTabChangesFocus(true);
    field->setProperty("role", "editor");
    return field;
}

} // namespace

NoteDialog::NoteDialog(const QString& lesson, const Note& note, const WorkState& present, QWidget* parent)
    : QDialog(parent)
{
    setWindowTitle(tr("Note"));
    auto* lessonTitle = new QLineEdit(lesson);
    lessonTitle->setObjectName("lesson");
    lessonTitle->setPlaceholderText(tr("A title for all the notes"));
    auto* title = new QLineEdit(qt(note.title));
    title->setObjectName("title");
    auto* text = textField("text", note.text,
                           tr("An empty line ends a paragraph. You can write **bold**, `code`, and "
                              "a formula after \"> \"."));
    auto* answer = textField("answer", note.answer, tr("Optional. It appears when you ask for it."));
    auto* expected = new QLineEdit(qt(note.expected).replace('\n', " | "));
    expected->setObjectName("expected");
    expected->setPlaceholderText(tr("What a student should type, as in 7 | seven. A hidden shape needs none."));
    auto* node = new QComboBox;
    for (const std::string& name : {note.node, present.view.selected, std::string()}) {
        if (node->findData(qt(name)) < 0)
            node->addItem(name.empty() ? tr("The whole model") : qt(printable(name)), qt(name));
    }
    auto* hides = new QCheckBox(tr("&Hide this node's shape, and all after it, until the answer is shown"));
    hides->setObjectName("hides");
    hides->setChecked(note.hidesShape);
    const auto enableHiding = [node, hides] { hides->setEnabled(!node->currentData().toString().isEmpty()); };
    enableHiding();
    connect(node, &QComboBox::currentIndexChanged, this, enableHiding);

    auto* state = new QComboBox;
    state->setObjectName("state");
    state->addItems({tr("Restores the present edits, passes, step and view"), tr("Only goes to its node")});
    if (note.state && *note.state != present)
        state->addItem(tr("Restores what it did before"));
    state->setCurrentIndex(!note.state ? 1 : *note.state != present ? 2 : 0);

    auto* form = new QFormLayout(this);
    form->setContentsMargins(16, 16, 16, 14);
    form->setVerticalSpacing(10);
    form->addRow(tr("&Title"), title);
    form->addRow(tr("Te&xt"), text);
    form->addRow(tr("&Expects"), expected);
    form->addRow(tr("&Answer"), answer);
    form->addRow(tr("&Node"), node);
    form->addRow(QString(), hides);
    form->addRow(tr("Tu&rning to it"), state);
    form->addRow(tr("&Lesson"), lessonTitle);
    form->addRow(dialogButtons(this, tr("OK")));
    resize(Theme::enlarged(600), Theme::enlarged(500));

    connect(this, &QDialog::accepted, this, [=, this] {
        const std::array<std::optional<WorkState>, 3> states{present, std::nullopt, note.state};
        Q_EMIT written(lessonTitle->text().trimmed(),
                       {title->text().trimmed().toStdString(), text->toPlainText().trimmed().toStdString(),
                        node->currentData().toString().toStdString(), answer->toPlainText().trimmed().toStdString(),
                        hides->isEnabled() && hides->isChecked(), states[static_cast<size_t>(state->currentIndex())],
                        expected->text()
                            .trimmed()
                            .split(QRegularExpression(R"(\s*\|\s*)"), Qt::SkipEmptyParts)
                            .join('\n')
                            .toStdString()});
    });
}

} // namespace axiscope
