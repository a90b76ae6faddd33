#pragma once

#include <QScrollArea>

class QVBoxLayout;

namespace axiscope {

struct Format;

/// What a tab shows before a model is open: the ways to start, the lessons and the recent files.
class WelcomePage : public QScrollArea {
    Q_OBJECT

public:
    WelcomePage(const std::vector<Format>& formats, QStringList recentFiles, QWidget* parent = nullptr);

    /// Lays it out anew, for the theme's present size.
    void build();
    /// In the mode Learn, it offers only the lessons and the playground.
    void setLearning(bool isLearning);

Q_SIGNALS:
    void openRequested();
    void folderRequested();
    void comparisonRequested();
    void sampleRequested();
    void sampleComparisonRequested();
    void playgroundRequested();
    /// An index into `lessons`.
    void lessonChosen(size_t lesson);
    void fileChosen(const QString& path);

private:
    void addStarts(QVBoxLayout* column);
    void addLessons(QVBoxLayout* column);
    void addRecentFiles(QVBoxLayout* column);

    QString formatTitles_;
    QStringList recentFiles_;
    bool isLearning_ = false;
};

} // namespace axiscope
