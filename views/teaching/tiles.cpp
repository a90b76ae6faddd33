#include "views/teaching/tiles.h"

#include "core/workspace/lessons.h"
#include "views/qt_text.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QPushButton>

namespace axiscope {
namespace {

constexpr int side = 5;
constexpr int cell = 10;

/// For each lesson, five rows of five cells: "o" is input, "X" is under the window, "p" padding, "P" padding under the
/// window, and a digit a channel.
constexpr std::array<std::string_view, lessons.size()> drawings{
    "XXXoo|XXXoo|XXXoo|ooooo|ooooo", "oooop|oooop|ooXXP|ooXXP|ppPPP", "oooo |oooo |oooo |oooXP|   PP",
    "PPPpp|PXXop|PXXop|pooop|ppppp", "00000|11111|22222|     |01201", "XX  X|XX  X|oo  X|oo  X|oo   ",
    " PPPP|1Xooo|1oXoo|1oooX|1ooXo", "   XX|  Xoo| Xooo|Xoooo|ooooo",
};

class LessonPicture : public QWidget {
public:
    explicit LessonPicture(size_t lesson) : lesson_(lesson)
    {
        setFixedSize(Theme::enlarged(side * cell), Theme::enlarged(side * cell));
        setAttribute(Qt::WA_TransparentForMouseEvents);
    }

protected:
    void paintEvent(QPaintEvent* /*event*/) override
    {
        const Theme theme = Theme::of(this);
        const QColor padding = theme.axisColour("C");
        const std::map<char, QColor> colours{
            {'o', theme.tint(theme.accent, 0.2)}, {'X', theme.tint(theme.accent, 0.7)},
            {'p', theme.tint(padding, 0.16)},     {'P', theme.tint(padding, 0.55)},
            {'0', theme.tint(theme.error, 0.55)}, {'1', theme.tint(theme.success, 0.55)},
            {'2', theme.tint(theme.accent, 0.6)}, {' ', Qt::transparent}};
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.scale(Theme::magnification(), Theme::magnification());
        painter.setPen(Qt::NoPen);
        for (int row = 0; row < side; ++row) {
            for (int column = 0; column < side; ++column) {
                painter.setBrush(colours.at(drawings[lesson_][row * (side + 1) + column]));
                painter.drawRoundedRect(QRect(column * cell, row * cell, cell - 2, cell - 2), 2, 2);
            }
        }
    }

private:
    size_t lesson_;
};

} // namespace

QPushButton* newTile(const QString& name, const QString& title, const QString& detail, QWidget* picture)
{
    auto* button = new QPushButton;
    button->setObjectName(name);
    button->setAccessibleName(title);
    button->setProperty("role", "tile");
    button->setCursor(Qt::PointingHandCursor);
    button->setFixedHeight(Theme::enlarged(picture != nullptr ? 78 : 98));
    auto* lines = new QVBoxLayout;
    lines->setSpacing(2);
    QLabel* heading = plainLabel(title);
    heading->setFont(Theme::font(picture != nullptr ? 14 : 15, QFont::DemiBold));
    for (QLabel* label : {heading, plainLabel(detail, "muted")}) {
        label->setAttribute(Qt::WA_TransparentForMouseEvents);
        lines->addWidget(label);
    }
    lines->addStretch();
    auto* row = new QHBoxLayout(button);
    row->setContentsMargins(14, Theme::enlarged(13), 8, 4);
    row->setSpacing(10);
    if (picture != nullptr)
        row->addWidget(picture, 0, Qt::AlignTop);
    row->addLayout(lines, 1);
    return button;
}

QPushButton* newLessonTile(size_t lesson)
{
    return newTile(QString("lesson%1").arg(lesson + 1), qt(lessons[lesson].title), qt(lessons[lesson].summary),
                   new LessonPicture(lesson));
}

QPushButton* newPlaygroundTile()
{
    return newTile("openPlayground", QObject::tr("Playground"),
                   QObject::tr("Choose an operator and its sizes, or type a graph. It needs no file."));
}

} // namespace axiscope
