#include "views/teaching/prose.h"

#include "views/theme.h"

#include <QEvent>
#include <QRegularExpression>

namespace axiscope {

Prose::Prose(QWidget* parent) : QLabel(parent)
{
    setTextFormat(Qt::RichText);
    setWordWrap(true);
    setAlignment(Qt::AlignTop);
    setTextInteractionFlags(Qt::TextSelectableByMouse);
    setMinimumWidth(1);
    setFont(Theme::font(15));
}

void Prose::setProse(const QString& text)
{
    constexpr qsizetype longestShown = 20'000;
    static const QRegularExpression gap(R"(\n\s*\n)");
    static const QRegularExpression bold(R"(\*\*([^*]+)\*\*)");
    static const QRegularExpression code("`([^`]+)`");
    text_ = text.left(longestShown);
    const Theme theme = Theme::of(this);
    const QString codeLook =
        QString("font-family:'DejaVu Sans Mono',monospace;font-size:%1px").arg(font().pixelSize() - 1);
    QString html;
    for (const QString& paragraph : text_.trimmed().split(gap, Qt::SkipEmptyParts)) {
        const QString margin = QString("margin-top:%1px;margin-bottom:0").arg(html.isEmpty() ? 0 : Theme::enlarged(10));
        QString marked = paragraph.toHtmlEscaped().replace(bold, "<b>\\1</b>");
        marked.replace(code, QString("<span style=\"%1\">\\1</span>").arg(codeLook));
        if (paragraph.startsWith("> "))
            html += QString("<table width='100%' cellpadding=8 style='%1' bgcolor='%2'><tr><td>%3</table>")
                        .arg(margin, theme.tint(theme.muted, 0.1).name(),
                             marked.remove(QRegularExpression("(?m)^&gt; ")).replace('\n', "<br>"));
        else
            html += QString("<p style='%1;line-height:112%'>%2</p>").arg(margin, marked);
    }
    setText(html);
}

void Prose::changeEvent(QEvent* event)
{
    QLabel::changeEvent(event);
    if (event->type() == QEvent::FontChange || event->type() == QEvent::PaletteChange)
        setProse(QString(text_));
}

} // namespace axiscope
