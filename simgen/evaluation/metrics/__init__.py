"""The scores: PSNR and SSIM, disparity error, the scores of count maps, and perceptual scores from pyiqa."""
