#include "views/help/colour_legend.h"

#include <QCoreApplication>

namespace axiscope {
namespace {

QString unbroken(const char* text)
{
    return QCoreApplication::translate("ColourLegend", text).replace(' ', "&nbsp;");
}

QString swatch(const QColor& colour, const char* meaning)
{
    return QString("<span style='color:%1'>■</span>&nbsp;%2 &nbsp;&nbsp; ").arg(colour.name(), unbroken(meaning));
}

QString paragraph(const char* title, const QString& entries)
{
    return QString("<p style='line-height:140%'><b>%1</b><br>%2</p>").arg(unbroken(title), entries);
}

} // namespace

QString comparisonLegend(const Theme& theme)
{
    return swatch(theme.success, "agrees") + swatch(theme.error, "at fault") +
           swatch(theme.warning, "only echoes an earlier fault") + swatch(theme.muted, "has no twin of its own");
}

QString colourLegend(const Theme& theme)
{
    const auto chip = [&](const char* axis, const char* meaning) {
        const QColor colour = theme.axisColour(axis);
        return QString("<b style='color:%1; background:%2'>&nbsp;%3&nbsp;</b>&nbsp;%4 &nbsp;&nbsp; ")
            .arg(colour.name(), theme.tint(colour, 0.16).name(), axis, unbroken(meaning));
    };
    const auto kind = [&](Category category, const char* meaning) {
        return swatch(theme.categoryColour(category), meaning);
    };
    return paragraph("Axes", chip("N", "batch") + chip("C", "channels") + chip("D", "depth") + chip("H", "height") +
                                 chip("W", "width") + chip("T", "time") + chip("O", "outputs") + chip("I", "inputs") +
                                 chip("KH", "kernel") + chip("heads", "of attention") + chip("Tq", "queries") +
                                 chip("Tk", "keys") + chip("size", "of a head")) +
           paragraph("Nodes", kind(Category::Layer, "layer with weights") + kind(Category::Pooling, "pooling") +
                                  kind(Category::Normalization, "normalization") +
                                  kind(Category::Activation, "activation") + kind(Category::Arithmetic, "arithmetic") +
                                  kind(Category::Reduction, "reduction") + kind(Category::Data, "data") +
                                  kind(Category::Shape, "shape") + kind(Category::Control, "loop or branch") +
                                  kind(Category::Other, "other")) +
           paragraph("Values", swatch(theme.signColour(1), "positive") + swatch(theme.signColour(-1), "negative") +
                                   swatch(theme.warning, "padding")) +
           paragraph("In a comparison", comparisonLegend(theme));
}

} // namespace axiscope
