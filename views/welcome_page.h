#pragma once

#include <QScrollArea>

namespace axiscope {

class WelcomePage : public QScrollArea {
    Q_OBJECT

public:
    explicit WelcomePage(QStringList recentFiles, QWidget* parent = nullptr);

    /// Lays it out anew, for the theme's present size.
    void build();

Q_SIGNALS:
    void openRequested();
    void comparisonRequested();
    void sampleRequested();
    void sampleComparisonRequested();
    void playgroundRequested();
    /// An index into `lessons`.
    void lessonChosen(size_t lesson);
    void fileChosen(const QString& path);

private:
    QStringList recentFiles_;
};

} // namespace axiscope
