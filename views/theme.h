#pragma once

#include "core/ir/operator.h"

#include <QColor>
#include <QFont>

class QWidget;

namespace axiscope {

/// The colours and fonts of everything that is painted by hand.
struct Theme {
    bool dark = false;
    QColor canvas;
    QColor surface;
    /// Bars and boxes on the surface.
    QColor raised;
    QColor border;
    QColor text;
    QColor muted;
    QColor wire;
    QColor accent;
    QColor success;
    QColor warning;
    QColor error;
    /// Behind the results of a search.
    QColor match;

    static Theme make(bool dark);
    /// The one that matches the widget's palette.
    static Theme of(const QWidget* widget);
    /// Sets the application's palette, font and style sheet.
    void apply() const;

    /// A weak tint of `colour`, to lie behind text of that colour.
    QColor tint(const QColor& colour, double strength = 0.14) const;
    QColor axisColour(std::string_view axis) const;
    /// The hue of a value, wherever values are drawn: blue from zero up, and magenta below.
    QColor signColour(double value) const;
    QColor categoryColour(Category category) const;
    /// The colour for a value from 0 to 1. It grows lighter with the value, so it can be read without telling hues
    /// apart.
    QColor heatColour(double heat) const;

    /// Enlarges the fonts of the whole application for a projector, or returns them to their size.
    static void setPresenting(bool isPresenting);
    /// Above 1 while presenting.
    static double magnification();
    static int enlarged(int pixels) { return qRound(pixels * magnification()); }

    /// For widgets: these are enlarged while presenting.
    static QFont font(int pixels, QFont::Weight weight = QFont::Normal)
    {
        return drawingFont(enlarged(pixels), weight);
    }
    static QFont codeFont(int pixels);
    /// For pictures that have a scale of their own. Unhinted, so that text keeps its width at every zoom.
    static QFont drawingFont(int pixels, QFont::Weight weight = QFont::Normal);
};

QColor mix(const QColor& from, const QColor& to, double amount);

} // namespace axiscope
