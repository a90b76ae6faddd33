#include "views/theme.h"

#include "views/flat_style.h"

#include <QApplication>
#include <QPalette>
#include <QWidget>

#include <atomic>

namespace axiscope {
namespace {

/// For a light and a dark background.
using Shades = std::array<QRgb, 2>;
constexpr Shades grey{0x565f6e, 0xaab3c2};
constexpr Shades orange{0xa85400, 0xf5ad5b};
constexpr Shades blue{0x1a5fc4, 0x7db4ff};
constexpr Shades green{0x0b7355, 0x5ad6a9};
constexpr Shades violet{0x7a35b8, 0xcb9cf7};
constexpr Shades magenta{0xb02a72, 0xf591c4};
constexpr Shades olive{0x6f6a00, 0xd9d264};
constexpr Shades teal{0x006f85, 0x5fd2e8};
constexpr Shades indigo{0x4646c2, 0xa9a9ff};
constexpr Shades rust{0xb23c17, 0xff9d7a};

/// Like the application's font, it belongs to all windows.
std::atomic<bool> presenting = false;

constexpr const char* styleSheet = R"(
QSplitter#places::handle { background: @border; }
QFrame#top, QMenuBar, QToolBar, QStatusBar { background: @raised; border: 0; }
QToolBar { border-bottom: 1px solid @border; padding: 4px 6px; spacing: 2px; }
QFrame#top, QFrame#panelHeader { border-bottom: 1px solid @border; }
QToolBar#modes { border: 0; border-right: 1px solid @border; padding: 6px 3px; spacing: 4px; }
QToolBar#modes QToolButton { min-width: 54px; padding: 8px 0 5px 0; border-radius: 8px; color: @muted; font-size: 11px; }
QToolBar#modes QToolButton:checked { color: @accent; }
QStatusBar QToolButton { padding: 1px 6px; color: @muted; }
QToolButton[role="hasErrors"] { color: @error; }
QToolButton[role="hasWarnings"] { color: @warning; }
QFrame#edits { border-top: 1px solid @border; }
QFrame#palette { background: @surface; border: 1px solid @muted; border-radius: 8px; }
QToolBar::separator { background: @border; width: 1px; margin: 6px; }
QStatusBar { border-top: 1px solid @border; color: @muted; }
QStatusBar::item { border: 0; }
QToolButton { border: 0; border-radius: 5px; padding: 5px 7px; }
QToolButton#qt_toolbar_ext_button { padding: 0; qproperty-text: "»"; qproperty-toolButtonStyle: ToolButtonTextOnly; }
QToolButton:hover, QToolButton:focus { background: @hover; }
QToolButton:pressed, QToolButton:checked { background: @selected; }
QFrame[role="group"] { background: @surface; border: 1px solid @border; border-radius: 6px; }
QFrame[role="group"] QToolButton:checked { color: @accent; }
QToolButton::menu-indicator { image: none; }
QLineEdit#search { border: 1px solid @border; border-radius: 6px; padding: 4px 2px; background: @surface; }
QLineEdit#search:focus { border-color: @accent; }
QTabWidget::pane { border: 0; border-top: 1px solid @border; }
QTabBar::tab { background: transparent; color: @muted; padding: 8px 12px; border-bottom: 2px solid transparent; }
QTabBar::tab:disabled { color: @faint; }
QTabBar::tab:selected { color: @text; border-bottom-color: @accent; }
QMenuBar::item { background: transparent; padding: 6px 9px; }
QMenuBar::item:selected { background: @hover; border-radius: 5px; }
QTabBar#models::tab { padding: 4px 2px 4px 12px; margin: 0 4px 0 0; border: 1px solid transparent; border-radius: 6px; }
QTabBar#models::tab:selected { background: @surface; border-color: @border; }
QTabBar#models::tab:!selected:hover { background: @hover; }
QToolButton#closeTab { padding: 0 2px; margin: 0 6px 0 0; }
QFrame#canvasBar { background: @surface; border-bottom: 1px solid @border; }
QFrame#canvasBar QToolButton { padding: 4px 5px; }
QTreeView, QPlainTextEdit, QScrollArea, QTableView { border: 0; background: @surface; }
QTreeView { outline: 0; selection-background-color: @selected; selection-color: @text; }
QTreeView::item { padding: 3px 2px; }
QTreeView::item:selected { background: @selected; color: @text; }
QFrame[role="box"], QLabel[role="box"] { background: @raised; border-radius: 8px; }
QLabel[role="box"], QLabel[role="problem"] { padding: 10px; }
QLabel[role="problem"] { background: @errorTint; color: @error; border-radius: 8px; }
QLabel[role="muted"] { color: @muted; }
QLabel[role="strong"] { font-weight: 600; }
QFrame[role="error"] { background: @errorTint; border-bottom: 1px solid @border; }
QFrame[role="notice"] QPushButton[role="secondary"] { padding: 4px 12px; }
QFrame#stepReason { border-right: 1px solid @border; }
QTreeView#steps::item { padding: 4px 2px; }
QFrame[role="notice"] { background: @selected; border-bottom: 1px solid @border; }
QFrame#verdictBar { background: @raised; border-bottom: 1px solid @border; }
QFrame#verdictBar[role="equivalent"] { background: @successTint; }
QFrame#verdictBar[role="different"] { background: @errorTint; }
QFrame#verdictBar[role="incomplete"] { background: @warningTint; }
QFrame#verdictBar QPushButton { padding: 4px 10px; }
QLabel[role="equivalent"] { color: @success; }
QLabel[role="different"] { color: @error; }
QLabel[role="incomplete"] { color: @warning; }
QLabel[role="slotA"], QLabel[role="slotB"] { background: @hover; border-radius: 5px; padding: 1px 3px; }
QFrame[role="dropTarget"] { background: @canvas; border: 2px dashed @border; border-radius: 12px; }
QLabel[role="cell"], QLabel[role="differingCell"], QLabel[role="faultyCell"] { padding: 4px 2px; }
QLabel[role="cell"][isKey="true"] { color: @muted; }
QLabel[isHeading="true"] { border-top: 1px solid @border; margin-top: 6px; }
QLabel[role="differingCell"] { background: @warningTint; color: @warning; }
QLabel[role="faultyCell"] { background: @errorTint; color: @error; }
QPushButton[role="tile"] { background: @surface; border: 1px solid @border; border-radius: 10px; padding: 14px 18px; text-align: left; }
QPushButton[role="tile"]:hover, QPushButton[role="tile"]:focus { border-color: @accent; background: @selected; outline: 0; }
QPushButton[role="primary"], QPushButton[role="secondary"] { border: 1px solid @border; border-radius: 7px; padding: 7px 18px; background: @surface; outline: 0; }
QPushButton[role="primary"]:enabled { background: @accent; border-color: @accent; color: @surface; font-weight: 600; }
QPushButton[role="primary"]:hover, QPushButton[role="primary"]:focus { border-color: @text; }
QPushButton[role="secondary"]:hover, QPushButton[role="secondary"]:focus { background: @hover; }
QPushButton[role="link"] { border: 0; border-radius: 5px; padding: 4px 8px; color: @accent; outline: 0; }
QPushButton[role="link"]:hover, QPushButton[role="link"]:focus { background: @selected; }
QLabel[role="answer"] { background: @successTint; border-radius: 8px; padding: 10px 8px; }
QLabel[role="right"] { color: @success; }
QLabel[role="wrong"] { color: @warning; }
QLineEdit#prediction { border: 1px solid @border; border-radius: 7px; padding: 6px 8px; background: @surface; }
QLineEdit#prediction:focus { border-color: @accent; }
QPushButton[role="read"], QPushButton[role="unread"] { border: 0; border-radius: 2px; margin: 5px 0; padding: 0; min-height: 4px; max-height: 4px; background: @border; }
QPushButton[role="read"] { background: @accent; }
QPlainTextEdit[role="editor"] { background: @canvas; border: 1px solid @border; border-radius: 8px; padding: 4px; }
QPlainTextEdit[role="editor"]:focus { border-color: @accent; }
QTreeView#noteList { border-top: 1px solid @border; padding: 6px 8px 0 8px; }
QToolBar#noteTools { border: 0; border-top: 1px solid @border; }
QTableView#reportRows { outline: 0; }
QTableView#reportRows QHeaderView::section { background: @surface; color: @muted; border: 0; border-bottom: 1px solid @border; padding: 5px 8px; }
QTableView#reportRows QHeaderView { background: @surface; }
QScrollBar { background: transparent; }
QScrollBar:vertical { width: 10px; }
QScrollBar:horizontal { height: 10px; }
QScrollBar::handle { background: @border; border-radius: 3px; margin: 2px; min-height: 24px; min-width: 24px; }
QScrollBar::add-line, QScrollBar::sub-line, QScrollBar::add-page, QScrollBar::sub-page { width: 0; height: 0; background: none; }
)";

} // namespace

QColor mix(const QColor& from, const QColor& to, double amount)
{
    const auto part = [&](int a, int b) { return qRound(a + (b - a) * amount); };
    return {part(from.red(), to.red()), part(from.green(), to.green()), part(from.blue(), to.blue())};
}

Theme Theme::make(bool dark)
{
    if (dark)
        return {true,     0x14171c, 0x1d2128, 0x252a33, 0x39404c, 0xe6e9ef, 0x9aa3b2,
                0x7b8596, 0x6aa5ff, 0x5fd08a, 0xf0b35a, 0xff8a80, 0x8a6d12};
    return {false,    0xf9fafc, 0xffffff, 0xf3f5f8, 0xd5dae3, 0x1b2130, 0x626b7c,
            0x7d8798, 0x2160e6, 0x157a3a, 0xa85400, 0xc22f28, 0xffe27a};
}

Theme Theme::of(const QWidget* widget)
{
    return make((widget == nullptr ? QApplication::palette() : widget->window()->palette())
                    .color(QPalette::Window)
                    .lightness() < 128);
}

void Theme::apply() const
{
    QPalette palette(raised, surface);
    for (const auto& [role, colour] : {std::pair(QPalette::Base, dark ? canvas.darker(140) : surface),
                                       {QPalette::AlternateBase, raised},
                                       {QPalette::WindowText, text},
                                       {QPalette::Text, text},
                                       {QPalette::ButtonText, text},
                                       {QPalette::PlaceholderText, muted},
                                       {QPalette::Highlight, accent},
                                       {QPalette::HighlightedText, surface},
                                       {QPalette::Link, accent},
                                       {QPalette::ToolTipBase, raised},
                                       {QPalette::ToolTipText, text}})
        palette.setColor(role, colour);
    for (const QPalette::ColorRole role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText})
        palette.setColor(QPalette::Disabled, role, mix(muted, raised, 0.45));
    palette.setColor(QPalette::Disabled, QPalette::Base, raised);
    QString sheet = styleSheet;
    for (const auto& [name, colour] : {std::pair("@border", border),
                                       {"@canvas", canvas},
                                       {"@faint", mix(muted, raised, 0.55)},
                                       {"@successTint", tint(success, 0.1)},
                                       {"@success", success},
                                       {"@warningTint", tint(warning, 0.1)},
                                       {"@raised", raised},
                                       {"@surface", surface},
                                       {"@muted", muted},
                                       {"@text", text},
                                       {"@accent", accent},
                                       {"@hover", tint(muted, 0.18)},
                                       {"@selected", tint(accent)},
                                       {"@warning", warning},
                                       {"@errorTint", tint(error, 0.1)},
                                       {"@error", error}})
        sheet.replace(name, colour.name());
    qApp->setStyleSheet({});
    QApplication::setStyle(new FlatStyle(*this));
    QApplication::setPalette(palette);
    QFont ordinary = font(13);
    ordinary.setHintingPreference(QFont::PreferVerticalHinting);
    QApplication::setFont(ordinary);
    qApp->setStyleSheet(sheet);
}

QColor Theme::tint(const QColor& colour, double strength) const
{
    return mix(surface, colour, dark ? strength * 1.3 : strength);
}

QColor Theme::axisColour(std::string_view axis) const
{
    static const std::map<std::string_view, Shades> known{
        {"", grey},        {"N", grey},         {"C", orange},
        {"H", blue},       {"W", green},        {"D", teal},
        {"T", magenta},    {"O", violet},       {"I", olive},
        {"KH", blue},      {"KW", green},       {"KD", teal},
        {"KT", magenta},   {"Tq", magenta},     {"Tk", rust},
        {"heads", violet}, {"group", olive},    {"size", teal},
        {"windows", grey}, {"N×heads", violet}, {"windows×heads", violet}};
    static constexpr std::array others{violet, teal, indigo, olive};
    // A part, such as C.outer, has the colour of the whole.
    axis = axis.substr(0, axis.find('.'));
    const auto found = known.find(axis);
    const size_t spread = std::accumulate(axis.begin(), axis.end(), size_t{0},
                                          [](size_t sum, char c) { return sum + static_cast<unsigned char>(c); });
    return (found != known.end() ? found->second : others[spread % others.size()])[dark ? 1 : 0];
}

QColor Theme::signColour(double value) const
{
    return value < 0 ? QColor(magenta[dark ? 1 : 0]) : accent;
}

QColor Theme::categoryColour(Category category) const
{
    // In the sequence of the categories. Any two stay apart with each of the three kinds of colour blindness.
    static constexpr auto colours = std::to_array<QRgb>(
        {0xdac560, 0xb9c3c9, 0x6b7e7b, 0xe68a1b, 0xd14b4a, 0x54cbee, 0xa77fe2, 0x1ea76f, 0x2f62d9, 0x993985});
    return colours[static_cast<size_t>(category)];
}

QColor Theme::heatColour(double heat) const
{
    static constexpr auto stops = std::to_array<QRgb>({0x4a55c8, 0xa64fb4, 0xea6a62, 0xf9b02a});
    const double place = std::clamp(heat, 0.0, 1.0) * (stops.size() - 1);
    const size_t below = std::min(static_cast<size_t>(place), stops.size() - 2);
    return mix(stops[below], stops[below + 1], place - static_cast<double>(below));
}

void Theme::setPresenting(bool isPresenting)
{
    const double before = magnification();
    presenting = isPresenting;
    // All are measured before any is changed. Each is then set anew, parents first, since under a style sheet a widget
    // may keep the font that its parent had before.
    std::vector<std::pair<QWidget*, QFont>> fonts;
    for (QWidget* window : QApplication::topLevelWidgets()) {
        for (QWidget* widget :
             window->parent() == nullptr ? QList{window} + window->findChildren<QWidget*>() : QWidgetList()) {
            QFont own = widget->testAttribute(Qt::WA_SetFont) ? widget->font() : QFont();
            if (widget->testAttribute(Qt::WA_SetFont) && own.pixelSize() > 0)
                own.setPixelSize(enlarged(qRound(own.pixelSize() / before)));
            fonts.emplace_back(widget, own);
        }
    }
    of(nullptr).apply();
    for (const auto& [widget, own] : fonts)
        widget->setFont(own.resolveMask() != 0 ? own : QFont());
}

double Theme::magnification()
{
    return presenting ? 1.4 : 1;
}

QFont Theme::drawingFont(int pixels, QFont::Weight weight)
{
    QFont result(QStringList{"Inter", "DejaVu Sans", "sans-serif"});
    result.setPixelSize(pixels);
    result.setWeight(weight);
    result.setHintingPreference(QFont::PreferNoHinting);
    return result;
}

QFont Theme::codeFont(int pixels)
{
    QFont result(QStringList{"DejaVu Sans Mono", "monospace"});
    result.setPixelSize(enlarged(pixels));
    result.setStyleHint(QFont::Monospace);
    return result;
}

} // namespace axiscope
