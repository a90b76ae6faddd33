#include "views/welcome_page.h"

#include "core/formats/format.h"
#include "core/workspace/lessons.h"
#include "views/qt_text.h"
#include "views/teaching/tiles.h"
#include "views/theme.h"
#include "views/widgets.h"

#include <QBoxLayout>
#include <QLabel>
#include <QPainter>
#include <QPushButton>
#include <QToolButton>

namespace axiscope {
namespace {

constexpr int columnWidth = 1140;

/// Enlarged for a projector, four tiles would be wider than it.
int tilesAcross()
{
    return Theme::magnification() > 1 ? 2 : 4;
}

/// A shape as the graph writes it, which is what the program is about.
class Emblem : public QWidget {
public:
    Emblem() { setFixedHeight(Theme::enlarged(40)); }

protected:
    void paintEvent(QPaintEvent* /*event*/) override
    {
        const Theme theme = Theme::of(this);
        QPainter painter(this);
        painter.setRenderHint(QPainter::Antialiasing);
        painter.scale(Theme::magnification(), Theme::magnification());
        painter.setFont(Theme::drawingFont(19, QFont::Bold));
        QRectF chip(0, 0, 40, 40);
        for (const char* axis : {"N", "C", "H", "W"}) {
            painter.setPen(Qt::NoPen);
            painter.setBrush(theme.tint(theme.axisColour(axis), 0.18));
            painter.drawRoundedRect(chip, 9, 9);
            painter.setPen(theme.axisColour(axis));
            painter.drawText(chip, Qt::AlignCenter, axis);
            chip.translate(46, 0);
        }
    }
};

QGridLayout* addSection(QVBoxLayout* column, const QString& title)
{
    column->addSpacing(12);
    if (!title.isEmpty())
        column->addWidget(plainLabel(title, "muted"));
    auto* grid = new QGridLayout;
    grid->setSpacing(12);
    column->addLayout(grid);
    return grid;
}

} // namespace

WelcomePage::WelcomePage(const std::vector<Format>& formats, QStringList recentFiles, QWidget* parent)
    : QScrollArea(parent),
      formatTitles_(qt(join(formats, ", ", std::mem_fn(&Format::title)))),
      recentFiles_(std::move(recentFiles))
{
    setWidgetResizable(true);
    build();
}

void WelcomePage::setLearning(bool isLearning)
{
    if (std::exchange(isLearning_, isLearning) != isLearning)
        build();
}

void WelcomePage::build()
{
    QLabel* title = plainLabel(isLearning_ ? tr("Learn") : "Axiscope");
    title->setFont(Theme::font(34, QFont::Bold));
    QLabel* promise = plainLabel(
        isLearning_
            ? tr("In each lesson you predict what a layer gives, and then see it computed. F11 presents it to a class.")
            : tr("See every axis and shape of a neural network, find where its conversion goes wrong, and mend its "
                 "padding."),
        "muted");
    promise->setFont(Theme::font(16));
    auto* middle = new QWidget;
    middle->setMaximumWidth(columnWidth);
    middle->setMinimumWidth(columnWidth * 7 / 8);
    auto* column = new QVBoxLayout(middle);
    column->setSpacing(10);
    column->addStretch(2);
    for (QWidget* widget : std::initializer_list<QWidget*>{new Emblem, title, promise})
        column->addWidget(widget);
    if (isLearning_) {
        addLessons(column);
        QPushButton* playground = newPlaygroundTile();
        playground->setFixedHeight(Theme::enlarged(68));
        connect(playground, &QPushButton::clicked, this, &WelcomePage::playgroundRequested);
        addSection(column, tr("Try it yourself"))->addWidget(playground);
    } else {
        addStarts(column);
        addLessons(column);
        addRecentFiles(column);
    }
    column->addStretch(3);

    auto* page = new QWidget;
    auto* row = new QHBoxLayout(page);
    row->addStretch();
    row->addWidget(middle, 1);
    row->addStretch();
    setWidget(page);
}

void WelcomePage::addStarts(QVBoxLayout* column)
{
    QGridLayout* starts = addSection(column, {});
    int place = 0;
    for (const auto& [button, signal] :
         {std::pair(newTile("openModel", tr("Open a model…"), tr("%1 or a workspace.").arg(formatTitles_)),
                    &WelcomePage::openRequested),
          {newTile("openModelFolder", tr("Open a folder…"),
                   tr("A TensorFlow SavedModel or an NNEF model. Or drop a folder or a file here.")),
           &WelcomePage::folderRequested},
          {newTile("compareModels", tr("Compare two models…"),
                   tr("Find the first wrong layer of a conversion, and repair it.")),
           &WelcomePage::comparisonRequested},
          {newPlaygroundTile(), &WelcomePage::playgroundRequested}}) {
        starts->addWidget(button, place / tilesAcross(), place % tilesAcross());
        ++place;
        connect(button, &QPushButton::clicked, this, signal);
    }
    auto* samples = new QHBoxLayout;
    QLabel* offer = plainLabel(tr("No model at hand?"), "muted");
    offer->setWordWrap(false);
    samples->addWidget(offer);
    for (const auto& [name, text, signal] :
         {std::tuple("openSample", tr("Open a small network"), &WelcomePage::sampleRequested),
          {"compareSamples", tr("Compare a Keras model with its faulty port"),
           &WelcomePage::sampleComparisonRequested}}) {
        auto* button = new QPushButton(text);
        button->setObjectName(name);
        button->setProperty("role", "link");
        button->setCursor(Qt::PointingHandCursor);
        connect(button, &QPushButton::clicked, this, signal);
        samples->addWidget(button);
    }
    samples->addStretch();
    column->addLayout(samples);
}

void WelcomePage::addLessons(QVBoxLayout* column)
{
    QGridLayout* course = addSection(column, tr("Lessons"));
    for (int i = 0; i < std::ssize(lessons); ++i) {
        QPushButton* button = newLessonTile(i);
        course->addWidget(button, i / tilesAcross(), i % tilesAcross());
        connect(button, &QPushButton::clicked, this, [this, i] { Q_EMIT lessonChosen(i); });
    }
}

void WelcomePage::addRecentFiles(QVBoxLayout* column)
{
    constexpr int across = 3;
    QGridLayout* recent = addSection(column, recentFiles_.isEmpty() ? QString() : tr("Recent"));
    recent->setVerticalSpacing(2);
    for (int i = 0; i < recentFiles_.size(); ++i) {
        const QString path = recentFiles_[i];
        auto* button = new QToolButton;
        button->setText(
            plainCaption(QFontMetrics(Theme::font(13)).elidedText(path, Qt::ElideLeft, columnWidth / (across + 1))));
        button->setToolTip(plainTip(path));
        connect(button, &QToolButton::clicked, this, [this, path] { Q_EMIT fileChosen(path); });
        recent->addWidget(button, i / across, i % across, Qt::AlignLeft);
        recent->setColumnStretch(i % across, 1);
    }
}

} // namespace axiscope
